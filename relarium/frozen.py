from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """The base of every value that crosses a module's border or the network."""

    model_config = ConfigDict(frozen=True, validate_by_name=True)
