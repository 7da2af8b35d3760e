"""Gathers text that nothing was tuned to, from Debian's packages: `python -m bench.gather FOLDER`.

It writes two halves, `tuning` and `final`, each a folder for the benchmark's `--corpus`. Nothing is installed.
"""

import gzip
import html
import json
import re
import subprocess
import tempfile
import zlib
from pathlib import Path

import click
import zstandard

MANUAL = "usr/share/man/**/*.gz"
# For each corpus, each package and the files to take from it.
PACKAGES = {
    "prose": {
        "anarchism": "**/*.html",
        "debian-policy": "**/*.rst.txt",
        "debian-reference-en": "**/*.html",
        "erlang-manpages": "**/*.gz",
        "gimp-help-en": "**/*.html",
        "git-doc": "**/*.txt",
        "linux-doc-6.1": "usr/share/doc/*/html/_sources/[!t]*/**/*.txt",
        "manpages-dev": MANUAL,
        "perl-doc": "**/*.pod",
        "postgresql-doc-15": "**/*.html",
        "python3.11-doc": "**/*.rst.txt",
    },
    "code": {
        "golang-golang-x-tools-dev": "**/*.go",
        "golang-google-grpc-dev": "**/*.go",
        "libcgal-dev": "**/*.h",
        "libjs-pdf": "**/*.js",
        "libmoose-perl": "**/*.pm",
        "librust-nalgebra-dev": "**/*.rs",
        "librust-tokio-dev": "**/*.rs",
        "mediawiki-classes": "**/*.php",
        "python3-astropy": "**/*.py",
        "python3-sqlalchemy": "**/*.py",
        "python3-twisted": "**/*.py",
        "rubocop": "**/*.rb",
    },
    "multi": {
        **{
            f"manpages-{language}": MANUAL
            for language in ("de", "es", "fr", "ja", "ja-dev", "pl", "ru", "ru-dev", "uk", "zh")
        },
        **{f"debian-reference-{language}": "**/*.html" for language in ("ja", "zh-cn", "zh-tw")},
        **{f"debian-faq-{language}": "**/*.html" for language in ("ja", "ko", "ru", "zh-cn")},
        **{f"gimp-help-{language}": "**/*.html" for language in ("el", "ja", "ru")},
    },
}
DOCUMENT_CHARACTERS = range(500, 300_000)
PACKAGE_BYTES = 12_000_000  # so that no one package sets the tone


def from_html(page):
    page = re.sub(r"(?s)<(head|script|style)\b.*?</\1>", "", page)
    blocks = re.split(r"</(?:p|h\d|li|dt|dd|tr|pre|div)>", page)
    lines = (" ".join(html.unescape(re.sub(r"<[^>]*>", "", block)).split()) for block in blocks)
    return "\n".join(filter(None, lines))


def from_roff(page):
    page = re.sub(r"(?m)^\.(?:[BIR]{1,2}|S[HS]) +|^[.'].*\n", "", page)
    return re.sub(r"\\(?:f\(..|f.|\(..|\[\w*\]|[&,/c|^~])", "", page).replace("\\-", "-")


def text_of(path):
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return {".gz": from_roff, ".html": from_html}.get(path.suffix, str)(content.decode("utf-8", "ignore"))


def documents_of(package, pattern):
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["apt-get", "-qq", "download", package], cwd=folder, capture_output=True).returncode:
            click.echo(f"apt-get cannot download {package}, so it is left out.", err=True)
            return
        subprocess.run(["dpkg-deb", "-x", *Path(folder).glob("*.deb"), folder], check=True)
        room = PACKAGE_BYTES
        for path in sorted(Path(folder).glob(pattern), key=lambda path: (zlib.crc32(path.name.encode()), path)):
            if (
                room > 0
                and path.is_file()
                and not path.is_symlink()
                and len(text := text_of(path)) in DOCUMENT_CHARACTERS
            ):
                room -= len(text.encode())
                yield text


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def main(folder):
    for corpus, packages in PACKAGES.items():
        sources = {text: name for name, pattern in packages.items() for text in documents_of(name, pattern)}
        for start, half in enumerate(("tuning", "final")):
            texts = list(sources)[start::2]
            (folder / half).mkdir(parents=True, exist_ok=True)
            with zstandard.open(folder / half / f"{corpus}.jsonl.zst", "wt", encoding="utf-8") as file:
                file.writelines(
                    json.dumps({"text": text, "source": sources[text]}, ensure_ascii=False) + "\n" for text in texts
                )
            click.echo(f"{half}/{corpus}: {len(texts):,} documents, {len(''.join(texts).encode()) / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
