"""`python -m modrec`, which is how `torchrun -m modrec train` starts it."""

from modrec.cli.main import app

app(prog_name="modrec")
