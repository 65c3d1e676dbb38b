"""The works whose scores are shipped, and how each measured them."""

from relarium_webapp.published.records import Source

THESIS = Source(
    name="thesis",
    title="Peleška 2024",
    citation=(
        "Jakub Peleška, Deep Learning for Relational Databases, master's thesis, "
        "Czech Technical University in Prague, 2024."
    ),
    protocol=(
        "Scores are on the validation part of a 70:30 split, with 16 tuning runs for each "
        "blueprint instance. The best blueprint instance is the best of all its models and "
        "variants. NRMSE divides by the mean of the training labels."
    ),
    caveat=(
        "These figures are not comparable with the board's, because the thesis's published code "
        "reports the best validation epoch with no test set, and also trains on any validation "
        "rows that its sampler reaches through the graph."
    ),
)

REDELEX = Source(
    name="redelex",
    title="ReDeLEx",
    citation="ReDeLEx, notebooks/process-data-original.ipynb at commit e33ca42.",
    protocol=(
        "Each score is on a test set, and is the mean of up to five runs, those with the best "
        "validation score. A random split is 80:10:10, and a temporal one goes by date."
    ),
    caveat="Its splits, and the columns that it hides, are its own and not this task's.",
)

SOURCES = {source.name: source for source in (THESIS, REDELEX)}
