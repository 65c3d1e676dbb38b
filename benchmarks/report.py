"""How every benchmark prints its result."""

import json


def report(figures: dict[str, float], ratios: dict[str, float], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"figures": figures, "ratios": ratios}))
        return
    for name, value in figures.items():
        print(f"{name:<32}{value:12,.2f}")
    for name, value in ratios.items():
        print(f"{name:<32}{value:12,.2f}x")
