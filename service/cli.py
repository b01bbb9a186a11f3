"""The `halfspace` command. Each command imports only what it runs, to start quickly."""

import os
import shlex
from collections.abc import Callable
from dataclasses import MISSING, fields
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from service.settings import Settings, SettingsError, variable

_TYPES: dict[type, click.ParamType[Any]] = {
    str: click.STRING,
    int: click.IntRange(min=1),
    float: click.FloatRange(min=0, min_open=True),
    Path: click.Path(file_okay=False, resolve_path=True, path_type=Path),
}


@click.group()
@click.version_option(package_name="halfspace")
def main() -> None:
    """POST a table, get a linear classifier that other services can call."""


def _with_settings(run: Callable[[Settings], None]) -> Callable[..., None]:
    """Give a command an option for each setting that concerns it."""
    name = run.__name__

    @wraps(run)
    def command(**given: Any) -> None:
        from store.errors import StoreError

        settings = Settings(**{option: v for option, v in given.items() if v is not None})
        try:
            if name != "serve" and not settings.redis_url:
                raise SettingsError("Give --redis-url or HALFSPACE_REDIS_URL.")
            if settings.object_store:
                from store.objects import open_object_store

                open_object_store(settings.object_store)
            run(settings)
        except (SettingsError, StoreError) as error:
            raise click.ClickException(str(error)) from None

    for setting in reversed(fields(Settings)):
        if name in setting.metadata["commands"]:
            kind: Any = (get_args(setting.type) or (setting.type,))[0]
            click.option(
                "--" + setting.name.replace("_", "-"),
                envvar=variable(setting.name),
                type=_TYPES[kind],
                default=None if setting.default is MISSING else setting.default,
                show_default=setting.metadata["shown"] or True,
                help=setting.metadata["help"],
            )(command)
    return command


@main.command()
@_with_settings
def serve(settings: Settings) -> None:
    """Run the API, a worker and, without --redis-url, a private Redis."""
    from service.processes.supervisor import supervise

    supervise(settings)


@main.command()
@_with_settings
def api(settings: Settings) -> None:
    """Run the API alone."""
    from service.processes.launch import run_api

    run_api(settings)


@main.command()
@_with_settings
def worker(settings: Settings) -> None:
    """Run a worker alone."""
    from service.processes.launch import run_worker

    run_worker(settings)


@main.command()
@click.argument("target", type=_TYPES[Path])
@click.option(
    "--data",
    envvar=variable("data"),
    type=_TYPES[Path],
    default=Settings.data,
    show_default=True,
    help="The data folder of `halfspace serve`.",
)
@click.option(
    "--object-store",
    envvar=variable("object_store"),
    help="Where its datasets are kept, if not in the data folder.",
)
def backup(target: Path, data: Path, object_store: str | None) -> None:
    """Copy everything to the new folder TARGET, while the service runs or is stopped."""
    from service.backup import back_up
    from store.errors import StoreError

    os.umask(0o077)
    try:
        lacking = back_up(data, target, object_store)
    except (SettingsError, StoreError, OSError) as error:
        raise click.ClickException(str(error)) from None
    if lacking:
        raise click.ClickException("\n".join([f"{target} has all but some datasets.", *lacking]))
    click.echo(f"Copied. To open the copy: halfspace serve --data {shlex.quote(str(target))}")


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--label", help="The column to predict.")
@click.option("--solver", help="A solver's name, or a JSON object or list.  [default: auto]")
@click.option("--name", help="A name to point at the new model.")
@click.option("--drop", multiple=True, help="A column to leave out. May be repeated.")
@click.option("--spec", metavar="JSON", help="Other fields of the job, as for POST /jobs.")
@click.option("--read", multiple=True, metavar="OPTION=VALUE", help="How to read the file.")
@click.option("--url", envvar=variable("url"), default="http://127.0.0.1:8000", show_default=True)
@click.option("--api-key", envvar=variable("api_key"), help="The service's key.")
@click.option("--json", "as_json", is_flag=True, help="Print the job as JSON, and nothing else.")
def train(**options: Any) -> None:
    """Upload FILE to a running service, train on it and print the result."""
    from service.train_command import train

    train(**options)


@main.command()
def openapi() -> None:
    """Print the OpenAPI description of the API."""
    from service.app import openapi_yaml

    click.echo(openapi_yaml(), nl=False)
