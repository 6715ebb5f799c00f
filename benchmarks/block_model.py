"""Trains the block model on WCXB, and writes it into the package. It needs the `train` extra.

python benchmarks/block_model.py FOLDER

`labelled_pages.py` says what the folder holds, and `text.py` measures models that were trained in this way.
"""

import argparse
import json
import random
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import lightgbm
import numpy as np
from block_labels import label_blocks, unlabelled_tail
from labelled_pages import CONTENT_TYPE, LabelledPage, read_pages, words_of

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html import content, visible
from crawlhouse.parsing.html.content.claims import claims_of
from crawlhouse.parsing.html.content.features import layout_features
from crawlhouse.parsing.html.content.lexicon import WRAPPER_SHARE, Lexicon, opening_words
from crawlhouse.parsing.html.content.model import LEAVES, BlockModel
from crawlhouse.parsing.html.content.outline import Outline, outline_of
from crawlhouse.parsing.html.metadata import read_metadata

CREDIT = (
    "Trained on WCXB, the Web Content eXtraction Benchmark by Murrough Foley, under CC BY 4.0: "
    "https://github.com/Murrough-Foley/web-content-extraction-benchmark"
)
FOLDS = 5
TREES = 300
PARAMETERS = {
    "objective": "cross_entropy",
    "num_leaves": LEAVES,
    "learning_rate": 0.07,
    "feature_fraction": 0.2,
    "min_data_in_leaf": 100,
    "min_sum_hessian_in_leaf": 20,
    "lambda_l2": 50,
    "max_bin": 63,
    "use_missing": False,
    "seed": 1,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
FULL_WEIGHT = 1.5  # lighter blocks are sampled in proportion, which halves the time


@dataclass
class Example:
    """A page's blocks, with the share of each that is content and how much each counts."""

    site: str
    outline: Outline
    layout: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    is_shortened: bool


def fold_of(site: str) -> int:
    return zlib.crc32(site.encode()) % FOLDS


def examples_of(page: LabelledPage) -> Iterator[Example]:
    """The page, and for a long article a shortened copy too: the set has few of the short ones that news sites have."""
    tree = parse_html(page.body, CONTENT_TYPE)
    claims = claims_of(tree, read_metadata(tree, page.url))
    visible.compose(tree)
    if (body := tree.find("body")) is None:
        return
    blocks = content.candidate_blocks(body)
    if not blocks or not page.main_content:
        return
    labels = label_blocks([block.words for block in blocks], page.main_content)
    words = np.array([len(words_of(block.words)) for block in blocks])
    if labels @ words < len(words_of(page.main_content)) / 2:  # the label was not made from this HTML
        return
    outline = outline_of(blocks, body, claims)
    weights = _weights(words, labels) * ~unlabelled_tail(outline, labels)
    yield Example(page.site, outline, layout_features(outline), labels, weights, False)

    limit = random.Random(page.id).choice([400, 800, 1500, 2500, 4000])
    told = np.cumsum(outline.length * (labels > 0.5))
    if page.type == "article" and told[-1] > 1.5 * limit:
        kept = np.flatnonzero((labels <= 0.5) | (told - outline.length <= limit))
        short = outline_of([blocks[number] for number in kept], body, claims)
        short_weights = _weights(words[kept], labels[kept]) * (weights[kept] > 0) / 2
        yield Example(page.site, short, layout_features(short), labels[kept], short_weights, True)


def _weights(words: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """About the percentage of its page's F1 that each block decides, with a limit for a block and for a page."""
    shares = np.minimum((words + 3) / max(labels @ words, 150), 0.25)
    return 100 * shares / max(1, shares.sum() / 4)


def train(examples: list[Example]) -> dict[str, Any]:
    """The model as it is stored. The trees never see a page described by a lexicon that has learned from its site."""
    seen = [(example.site, _observe(example)) for example in examples if not example.is_shortened]
    folds = {fold_of(example.site) for example in examples}
    lexicons = {fold: _learn_lexicon([page for page in seen if fold_of(page[0]) != fold]) for fold in folds}
    rng, columns, labels, weights = np.random.default_rng(0), [], [], []
    for example in examples:
        lexicon = lexicons[fold_of(example.site)]
        if rng.random() < (0.5 if example.is_shortened else 0.1):  # as a page in another language would look
            lexicon = Lexicon(lexicon.in_names, {})
        taken = rng.random(len(example.labels)) * FULL_WEIGHT < example.weights
        columns.append(np.vstack([example.layout, lexicon.features(example.outline)])[:, taken])
        labels.append(example.labels[taken])
        weights.append(np.maximum(example.weights[taken], FULL_WEIGHT))
    features = np.hstack(columns)
    data = lightgbm.Dataset(features.T, np.concatenate(labels), weight=np.concatenate(weights))
    booster = lightgbm.train(PARAMETERS, data, TREES)
    lexicon = _learn_lexicon(seen)
    trees = [_flatten(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"]]
    stored = {"credit": CREDIT, "names": lexicon.in_names, "words": lexicon.in_text, "trees": trees}
    sample = features[:, ::50]
    np.testing.assert_allclose(BlockModel(stored).predict(sample), booster.predict(sample.T), atol=1e-3)
    return stored


Observed = tuple[dict[str, float], dict[str, float]]


def _observe(example: Example) -> Observed:
    """For each word in a page's names and in its blocks' openings, the mean share of content that goes with it."""
    outline, in_names, in_text = example.outline, defaultdict(list), defaultdict(list)
    lengths, contents = outline.totals(outline.length), outline.totals(outline.length * example.labels)
    for box in np.flatnonzero(lengths < WRAPPER_SHARE * lengths[0]):
        for word in outline.names[outline.name[box]].words:
            in_names[word].append(contents[box] / lengths[box])
    for text, label in zip(outline.words, example.labels, strict=True):
        for word in opening_words(text):
            in_text[word].append(label)
    return {word: fmean(v) for word, v in in_names.items()}, {word: fmean(v) for word, v in in_text.items()}


def _learn_lexicon(pages: list[tuple[str, Observed]]) -> Lexicon:
    in_names = _worth([(site, observed[0]) for site, observed in pages], min_sites=5)
    return Lexicon(in_names, _worth([(site, observed[1]) for site, observed in pages], min_sites=8))


def _worth(pages: list[tuple[str, dict[str, float]]], min_sites: int) -> dict[str, float]:
    """Each site has one vote, and a word of few sites is drawn towards nothing."""
    votes: dict[str, dict[str, float]] = defaultdict(dict)
    for site, observed in pages:
        for word, share in observed.items():
            votes[word].setdefault(site, share)
    common = {word: list(by_site.values()) for word, by_site in sorted(votes.items()) if len(by_site) >= min_sites}
    usual = fmean(map(fmean, common.values()))
    return {word: round((sum(v) - usual * len(v)) / (len(v) + min_sites + 1), 2) for word, v in common.items()}


def _flatten(root: dict[str, Any]) -> dict[str, list[Any]]:
    splits, leaves = [], []

    def visit(node: dict[str, Any]) -> None:
        if "leaf_value" in node:
            leaves.append(round(node["leaf_value"], 5))
            return
        first = len(leaves)
        visit(node["left_child"])
        threshold = np.float32(node["threshold"])
        if float(threshold) > node["threshold"]:  # rounding up would send a value at the threshold the other way
            threshold = np.nextafter(threshold, np.float32(-np.inf))
        splits.append([node["split_feature"], float(str(threshold)), (1 << len(leaves)) - (1 << first)])
        visit(node["right_child"])

    visit(root)
    return {"splits": splits, "leaves": leaves}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    pages = read_pages(parser.parse_args().folder)
    model = train([example for page in pages for example in examples_of(page)])
    target = Path(content.__file__).with_name("model.json")
    target.write_text(json.dumps(model, ensure_ascii=False, separators=(",", ":")) + "\n", encoding="utf-8")
    print(f"{target}: {target.stat().st_size:,} bytes")
