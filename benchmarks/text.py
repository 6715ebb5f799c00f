"""Scores the main text of labelled pages beside trafilatura's. It needs the `train` extra, and about five minutes.

python benchmarks/text.py FOLDER

The shipped model has learned from these pages. So the sites are split into folds, and each page is read by a model that
was trained in the same way on the other folds. `labelled_pages.py` says what the folder holds.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import trafilatura
from block_model import FOLDS, examples_of, fold_of, train
from labelled_pages import CONTENT_TYPE, LabelledPage, read_pages, word_scores

from crawlhouse.parsing.html import reader
from crawlhouse.parsing.html.content.model import BlockModel
from crawlhouse.parsing.reading import ReadOptions

Scores = dict[str, list[tuple[float, ...]]]


def score(pages: list[LabelledPage]) -> Scores:
    """By type of page: our precision, recall and F1, and then trafilatura's. A page with no label scores 0."""
    examples = [example for page in pages for example in examples_of(page)]
    scores: Scores = defaultdict(list)
    for fold in range(FOLDS):
        model = BlockModel(train([example for example in examples if fold_of(example.site) != fold]))
        for page in (page for page in pages if fold_of(page.site) == fold):
            ours = reader.read(page.url, page.body, CONTENT_TYPE, ReadOptions(), model).text
            theirs = trafilatura.extract(page.body.decode(errors="replace"))
            both = (*word_scores(ours or "", page.main_content), *word_scores(theirs or "", page.main_content))
            scores["all"].append(both)
            scores[page.type].append(both)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    print("| Pages | Count | Precision | Recall | F1 | trafilatura's F1 |\n|---|---|---|---|---|---|")
    for name, scores in sorted(score(read_pages(parser.parse_args().folder)).items()):
        precision, recall, f1, *_, their_f1 = np.mean(scores, axis=0)
        print(f"| {name} | {len(scores):,} | {precision:.3f} | {recall:.3f} | {f1:.3f} | {their_f1:.3f} |")
