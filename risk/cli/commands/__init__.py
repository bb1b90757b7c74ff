"""One file for each command, which takes the file's name.

A file defines the function `command`, whose docstring is its help. To keep `risk --help` quick it
imports nothing heavy at the top: `import risk` is light, and its names load on first use.

    @shared_options
    def command(inputs: Inputs, horizon: int = 1, as_json: Json = False) -> None:
        show(risk.value_at_risk(*inputs.load(), horizon=horizon), as_json)
"""
