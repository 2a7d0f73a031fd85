"""Make the tables in the model cards, the README and the docs from the files in results/.

usage: python scripts/fill_cards.py

A table stands between `<!-- NAME -->` and `<!-- end -->`.
"""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from effort_cli.evaluation import metrics

ROOT = Path(__file__).parents[1]
PAGES = (
    "README.md",
    "effort_cli/weights/general.md",
    "effort_cli/weights/face.md",
    "docs/training.md",
    "docs/verdicts.md",
)
FEWEST = 10  # files of a generator, for a row of its own
type Rows = list[dict[str, str]]


def read(name: str) -> Rows:
    with (ROOT / "results" / f"{name}.csv").open(newline="") as file:
        return [row for row in csv.DictReader(file) if row.get("score") != ""]


def labelled(rows: Rows, label: str) -> Rows:
    return [row for row in rows if row["label"] == label]


def share(hits: Sequence[bool]) -> str:
    found = sum(hits) / len(hits)
    low, high = metrics.share_interval(found, len(hits))
    return f"{sum(hits)} of {len(hits)}, {found:.{int(high < 0.1)}%} ({100 * low:.0f}-{100 * high:.0f})"


def flagged(rows: Rows) -> str:
    return share([row["verdict"] == "likely-fake" for row in rows]) if rows else ""


def auc(rows: Rows, digits: int = 2) -> str:
    answers = metrics.by_class([row["label"] == "fake" for row in rows], [float(row["score"]) for row in rows])
    low, high = metrics.bounds(answers, 0.01).interval("auc")
    return f"{metrics.figures(answers, 0.01)['auc']:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def table(head: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *body)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]])


def materials(**titles: str) -> str:
    names = {title: name.replace("_", "-") for name, title in titles.items()}
    sets = {title: read(name) for title, name in names.items() if (ROOT / "results" / f"{name}.csv").exists()}
    sets = {title: rows for title, rows in sets.items() if rows}
    body = (
        [t, auc(rows), flagged(labelled(rows, "fake")), flagged(labelled(rows, "real"))] for t, rows in sets.items()
    )
    return table(["Material", "AUC", "Fakes flagged", "Reals flagged"], body)


def grouped(rows: Rows, key: Callable[[str], str], fewest: int = 0) -> dict[str, Rows]:
    groups: dict[str, Rows] = {}
    for row in rows:
        groups.setdefault(key(row["kind"]), []).append(row)
    few = [row for members in groups.values() if len(members) < fewest for row in members]
    return {name: members for name, members in groups.items() if len(members) >= fewest} | (
        {"others": few} if few else {}
    )


def family(source: str) -> str:
    return "nano-banana" if source.startswith(("nano", "gemini")) else source.partition("-")[0]


def generators() -> str:
    reals, groups = labelled(read("stills"), "real"), grouped(labelled(read("stills"), "fake"), family, FEWEST)
    return table(
        ["Generator", "AUC", "Flagged"], ([name, auc(rows + reals), flagged(rows)] for name, rows in groups.items())
    )


def reals() -> str:
    groups = grouped(labelled(read("stills"), "real"), family)
    return table(["Kind of real still", "Flagged"], ([name, flagged(rows)] for name, rows in groups.items()))


def changed(name: str, title: str) -> str:
    groups = grouped(read(name), str) | {"all": read(name)}
    body = ([kind, flagged(labelled(rows, "fake")), flagged(labelled(rows, "real"))] for kind, rows in groups.items())
    return table([title, "Fakes still flagged", "Reals flagged"], body)


def spliced() -> str:
    titles = {"clips": "Four generated seconds", "celeb-df": "Four swapped seconds", "montage": "Nothing"}
    body = (
        [titles[kind], flagged(rows), share([row["placed"] == "1" for row in rows]) if rows[0]["placed"] else ""]
        for kind, rows in grouped(read("spliced"), str).items()
    )
    return table(["Inserted", "Flagged", "And placed within 1.5 s"], body)


def people() -> str:
    groups = grouped(read("people"), lambda kind: kind.split("-")[0].title())
    groups |= grouped(read("people"), lambda kind: kind.split("-")[1].title())
    return table(["Real faces, labelled", "Flagged"], ([name, flagged(rows)] for name, rows in groups.items()))


def first_pass() -> str:
    without = read("uncleared")
    files = {row["file"] for row in without}
    scans = {"With the first pass": [row for row in read("stills") if row["file"] in files], "Without": without}
    body = (
        [t, auc(rows, 3), flagged(labelled(rows, "fake")), flagged(labelled(rows, "real"))] for t, rows in scans.items()
    )
    return table(["The same test stills", "AUC", "Fakes flagged", "Reals flagged"], body)


def methods() -> str:
    def cells(row: dict[str, str]) -> list[str]:
        loss, area, low, high, real, fake, rank, change = map(float, list(row.values())[1:])
        lead, moved = f"{low:+.3f} to {high:+.3f}" if low < high else "", f"{change:.2f}" if change else ""
        return [row["method"], f"{loss:.3f}", f"{area:.3f}", lead, f"{real:.0%}, {fake:.0%}", f"{rank:.0f}", moved]

    head = ["Method", "Training loss", "AUC", "Less Effort's", "Reals, fakes right", "Effective rank", "‖W′ − W‖"]  # noqa: RUF001
    return table(head, map(cells, read("methods")))


TABLES: dict[str, Callable[[], str]] = {
    "headline": lambda: materials(stills="Stills", clips="Generated clips"),
    "general": lambda: materials(
        stills="Stills",
        shared="Stills shrunk to 3/4 and saved as JPEG 70",
        layouts="True screenshots, grids and collages",
        edits="Photos with an inpainted part, against their originals",
        clips="Generated clips",
    ),
    "face": lambda: materials(celeb_df="Celeb-DF", web_swaps="Clips by web swap tools", face_stills="Swapped stills"),
    "generators": generators,
    "reals": reals,
    "handled": lambda: changed("handled", "After"),
    "wrapped": lambda: changed("wrapped", "Layout"),
    "spliced": spliced,
    "people": people,
    "first_pass": first_pass,
    "methods": methods,
}


def filled(text: str) -> str:
    marked = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return marked.sub(lambda match: f"<!-- {match[1]} -->\n{TABLES[match[1]]()}\n\n<!-- end -->", text)


if __name__ == "__main__":
    for page in PAGES:
        (ROOT / page).write_text(filled((ROOT / page).read_text()))
