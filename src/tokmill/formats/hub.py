"""A source that is neither local nor a known name: a Hugging Face Hub id, or a mistake."""

import difflib
import os
import re

from tokmill.errors import LoadError
from tokmill.formats.known import KNOWN
from tokmill.formats.sources import COMPANIONS, MERGES, SUFFIXES, TEMPLATE, TEMPLATE_FOLDER, VOCABULARIES

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_OPENAI_MODEL = re.compile(r"(chat)?gpt-?([3-9]|oss)|o[1-9](-|$)|text-(embedding|davinci)", re.IGNORECASE)
_FILE_SUFFIXES = (*SUFFIXES, ".json", ".txt", ".bpe")
_USUAL = [VOCABULARIES[0], *COMPANIONS, "generation_config.json", TEMPLATE, f"{TEMPLATE_FOLDER}/*.jinja"]
_OTHER_VOCABULARIES = [*VOCABULARIES[1:], *MERGES.values(), "*.tiktoken", "tiktoken.model", "tokenizer.model.v*"]


def snapshot(source: str | os.PathLike[str], revision: str | None) -> str:
    """The folder, in the Hub's cache, of a model's tokenizer files. Neither weights nor code are fetched."""
    name = os.fsdecode(source)
    if not isinstance(source, str) or not _HUB_ID.fullmatch(name) or name.lower().endswith(_FILE_SUFFIXES):
        raise LoadError(f"There is no file or folder {name!r}. {_suggestion(name) or 'Check the path.'}")
    from huggingface_hub import errors

    try:
        folder = _download(name, revision)
    except errors.RevisionNotFoundError as error:
        raise LoadError(f"{name!r} has no revision {revision!r} on the Hub. Give a branch, tag or commit.") from error
    except errors.GatedRepoError as error:
        raise LoadError(f"{name!r} is gated. Accept its terms on the Hub, and set HF_TOKEN.") from error
    except Exception as error:  # the Hub's client lets through the errors of whichever HTTP library it uses
        remedy = _suggestion(name) or "Check the spelling and the connection; a private model needs HF_TOKEN."
        raise LoadError(
            f"{name!r} is not a file, a folder or a known name, and the Hub did not supply it ({_cause(error)}). "
            + remedy
        ) from error
    if not os.path.isdir(folder):
        raise LoadError(f"{name!r} has no tokenizer files on the Hub. If it has a GGUF file, download and load that.")
    return folder


def _download(name: str, revision: str | None) -> str:
    from huggingface_hub import constants, model_info, snapshot_download
    from huggingface_hub.utils import tqdm

    class Silent(tqdm):
        def __init__(self, *arguments: object, **options: object) -> None:
            super().__init__(*arguments, **options | {"disable": True})

    def fetch(is_local: bool) -> str:
        for patterns in (_USUAL, _OTHER_VOCABULARIES):
            folder = snapshot_download(
                name, revision=revision, allow_patterns=patterns, local_files_only=is_local, tqdm_class=Silent
            )
            if os.path.isfile(os.path.join(folder, VOCABULARIES[0])):
                break
        return str(folder)

    try:  # `snapshot_download` would wait for ever on a Hub that does not answer
        model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception as error:
        try:
            return fetch(is_local=True)
        except OSError:
            raise error from None
    return fetch(is_local=False)


def _cause(error: Exception) -> str:
    if status := getattr(getattr(error, "response", None), "status_code", None):
        return f"HTTP status {status}"
    return str(error).strip().partition("\n")[0][:200].rstrip(".")


def _suggestion(name: str) -> str:
    if _OPENAI_MODEL.match(name):  # the known name that is spelled most like it has other ids
        return "For an OpenAI model, tokmill.compat.tiktoken.encoding_name_for_model() gives the name to load."
    folder, last = os.path.split(os.path.expanduser(name))
    try:
        choices = os.listdir(folder or ".")
    except (OSError, ValueError):
        choices = []
    if not folder:
        choices += KNOWN
    spelled = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(last.lower(), spelled, n=1)
    return f"Did you mean {os.path.join(folder, spelled[close[0]])!r}?" if close else ""
