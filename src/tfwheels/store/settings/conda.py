"""Where this machine's conda, mamba or pixi would find conda-forge.

py-rattler reads the files of pixi and of its own kind. No library on PyPI reads a .condarc, so
those are loaded here, from every place that conda and mamba search.
"""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
import yaml
from platformdirs import user_config_path

from tfwheels.errors import Error
from tfwheels.files import read_text
from tfwheels.store.settings import Settings
from tfwheels.web import Network

_CHANNEL = "conda-forge"


class _Condarc(msgspec.Struct):
    channels: list[str] = []
    channel_alias: str = ""
    custom_channels: dict[str, str] = {}
    custom_multichannels: dict[str, list[str]] = {}
    mirrored_channels: dict[str, list[str]] = {}
    default_channels: list[str] = []
    allowlist_channels: list[str] = []
    denylist_channels: list[str] = []
    offline: bool | None = None
    proxy_servers: dict[str, str | None] = {}
    ssl_verify: str | bool | None = None


def settings() -> Settings:
    sources = [_variables(), *map(_read, _files()), _rattlers()]
    urls = [os.path.expandvars(url) for url in _channels(sources)]
    if next((each.offline for each in sources if each.offline is not None), False):
        urls = [url for url in urls if url.startswith(("file:", "/"))]
    proxies = {key: url or "" for each in sources[::-1] for key, url in each.proxy_servers.items()}
    verify = next((each.ssl_verify for each in sources if each.ssl_verify is not None), True)
    is_path = isinstance(verify, str) and "/" in verify
    return Settings(
        urls, Network(proxies, str(Path(str(verify)).expanduser()) if is_path else None)
    )


def _channels(sources: list[_Condarc]) -> list[str]:
    """The public channel is among them only if the site names it, or names no server of its own."""

    def listed(field: str) -> list[str]:
        names = (name.strip().rstrip("/") for each in sources for name in getattr(each, field))
        return [name for name in names if name]

    named = [name for name in listed("channels") if _CHANNEL in name.rpartition("/")[2]]
    own = [name for name in listed("channels") + listed("default_channels") if "://" in name]
    if not named and own and not _redirected(_CHANNEL, sources):
        return own  # A site's own channel may well include conda-forge, whatever it is called.
    named += [_CHANNEL] if _redirected(_CHANNEL, sources) or not named else []
    allowed, denied = listed("allowlist_channels"), listed("denylist_channels")
    return [
        url
        for name in named
        for url in ([name] if "/" in name else _redirected(name, sources) or [_public(name)])
        if not {name, url} & {*denied} and (not allowed or {name, url} & {*allowed})
    ]


def _redirected(name: str, sources: list[_Condarc]) -> list[str]:
    """The addresses that the settings give to a channel's name, if any."""
    several = (each.mirrored_channels | each.custom_multichannels for each in sources)
    urls = next((each[name] for each in several if name in each), [])
    bases = [each.custom_channels.get(name) for each in sources]
    bases += [each.channel_alias for each in sources]
    return urls + [f"{base.rstrip('/')}/{name}" for base in bases if base][:1]


def _public(name: str) -> str:
    from rattler import Channel

    return Channel(name).base_url.rstrip("/")


def _variables() -> _Condarc:
    def variable(name: str) -> str:
        return os.environ.get(f"CONDA_{name}") or os.environ.get(f"MAMBA_{name}", "")

    offline = variable("OFFLINE").lower()
    return _Condarc(
        channels=variable("CHANNELS").split(","),
        channel_alias=variable("CHANNEL_ALIAS"),
        offline=offline in ("1", "on", "true", "yes") if offline else None,
        ssl_verify=variable("SSL_VERIFY") or None,
    )


def _rattlers() -> _Condarc:
    from rattler import Config
    from rattler.exceptions import ConfigError

    try:
        config = Config.load_from_default_locations("pixi")
    except ConfigError:  # Its own message may quote a password.
        raise Error("pixi's or rattler's config.toml cannot be read.", "Correct it.") from None
    mirrors = {url.rstrip("/"): each for url, each in config.mirrors.items()}.get(_public(_CHANNEL))
    proxies = {"http": config.proxy_http, "https": config.proxy_https}
    return _Condarc(
        channels=config.default_channels or [],
        mirrored_channels={_CHANNEL: mirrors} if mirrors else {},
        proxy_servers={scheme: url for scheme, url in proxies.items() if url},
    )


def _files() -> Iterator[Path]:
    """The one that counts most comes first."""
    home, names = Path.home(), (".mambarc", "condarc", ".condarc")
    places = [os.environ.get(name, "") for name in ("MAMBARC", "CONDARC", "CONDA_PREFIX")]
    places += [str(each) for each in (home / ".mambarc", home / ".condarc", home / ".conda")]
    places += [str(user_config_path(name)) for name in ("mamba", "conda")]
    places += [str(home / ".config/conda"), os.environ.get("MAMBA_ROOT_PREFIX", "")]
    places += [
        os.environ.get("CONDA_ROOT", ""),
        os.environ.get("CONDA_EXE", "").rpartition("/bin/")[0],
    ]
    for place in map(Path, filter(None, [*places, "/var/lib/conda", "/etc/conda"])):
        extra = sorted(place.glob("condarc.d/*.y*ml"), reverse=True)
        yield from filter(Path.is_file, [place, *extra, *(place / name for name in names)])


def _read(path: Path) -> _Condarc:
    try:
        document = msgspec.convert(yaml.safe_load(read_text(path)) or {}, dict[str, object])
        return msgspec.convert({k: v for k, v in document.items() if v is not None}, _Condarc)
    except msgspec.ValidationError as error:
        raise Error(f"{path}: {error}.", "Correct that setting.") from None
    except (yaml.YAMLError, ValueError) as error:  # Its own message may quote a password.
        mark = getattr(error, "problem_mark", None)
        where = f"{path}, line {mark.line + 1}," if mark else path
        raise Error(f"{where} is not YAML.", "Correct that file.") from None
