"""The learner beside ReDeLEx: training, prediction, graph building and memory."""
