"""`xdpp verify`."""

import click


@click.command()
@click.argument("policy", type=click.Path())
def verify(policy: str) -> None:
    """Test the compiled programs against the reference."""
