"""`xdpp completion`, and the values that a shell is offered."""

import glob
import os
import shlex
import socket
from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem, get_completion_class

from xdpp import commands

_Offers = list[CompletionItem]
_POLICY_ARGUMENTS = ("policy", "paths", "old", "new")


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, interfaces, sets and policies in a shell.

    \b
    xdpp completion bash > /etc/bash_completion.d/xdpp
    xdpp completion zsh > /usr/local/share/zsh/site-functions/_xdpp
    xdpp completion fish > ~/.config/fish/completions/xdpp.fish
    """
    script = get_completion_class(shell)
    assert script
    source = script(context.find_root().command, {}, "xdpp", "_XDPP_COMPLETE").source()
    if shell == "zsh" and "loadautofunc" not in source:  # click 8.1.3 would ignore the first Tab
        source += '[[ $zsh_eval_context[-1] != loadautofunc ]] || _xdpp_completion "$@"\n'
    click.echo(source)


def add_completions(command: click.Command, *, edits_sets: bool = False) -> None:
    """By the names of parameters, so that a new command needs nothing to have them too."""
    for parameter in command.params:
        if "--dev" in parameter.opts:
            parameter.type = _Word(lambda _: (name for _, name in socket.if_nameindex()))
        elif edits_sets and parameter.name == "set_name":
            # `--dev` usually comes later on the line.
            parameter.type = _Word(lambda given: commands.sets.visible_names(given.get("name")))
        elif isinstance(parameter, click.Argument) and parameter.name in _POLICY_ARGUMENTS:
            parameter.type = _PolicyPath()
    for each in command.commands.values() if isinstance(command, click.Group) else ():
        add_completions(each, edits_sets=command.name == "set")


class _Word(click.types.StringParamType):
    def __init__(self, choices: Callable[[dict[str, str]], Iterable[str]]) -> None:
        self._choices = choices

    def shell_complete(self, ctx: click.Context, param: object, incomplete: str) -> _Offers:
        return _offered(self._choices(ctx.params), incomplete)


class _PolicyPath(click.Path):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        paths = glob.glob(glob.escape(incomplete) + "*")
        policies = [path for path in paths if path.endswith(".xdpp")]
        offered = _offered(policies, incomplete)
        if not offered or len(offered) < len(policies) or any(map(os.path.isdir, paths)):
            return super().shell_complete(ctx, param, incomplete)  # the shell quotes, and descends
        return offered


def _offered(values: Iterable[str], start: str) -> list[CompletionItem]:
    """bash would put a value on the line unquoted, so one that needs quotes is left out."""
    plain = (each for each in values if shlex.quote(each) == each and "," not in each)
    return [CompletionItem(each) for each in sorted(plain) if each.startswith(start)]
