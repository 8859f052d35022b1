"""The softmax of an inbox, over the terms that belong to each row."""

import math
from typing import Any

import torch
from torch import Tensor


def softmax_sums(scores: Tensor, values: Tensor, row: Tensor, rows: int) -> Tensor:
    """Gives each row's Σ exp(score) · value / Σ exp(score), head by head, or zeros for a row that has no term.

    Each term has scores [terms, heads], values [terms, heads · width], and the `row` [terms] that it belongs to.
    """
    heads = scores.shape[1]
    by_head = values.unflatten(1, (heads, values.shape[1] // heads))

    # Subtracting each row's largest score changes no weight, and keeps the exponentials at or below 1.
    largest = scores.new_full((rows, heads), -math.inf)
    largest.scatter_reduce_(0, row[:, None].expand_as(scores), scores.detach(), "amax")
    largest.masked_fill_(largest == -math.inf, 0)
    weights = (scores - largest.index_select(0, row)).exp()

    totals = weights.new_zeros(rows, heads).index_add_(0, row, weights)
    sums = by_head.new_zeros(rows, *by_head.shape[1:]).index_add_(0, row, weights[:, :, None] * by_head)
    return (sums / torch.where(totals == 0, 1, totals)[:, :, None]).flatten(1)


def checked_terms(terms: Any, besides: Any, links: int, rows: int) -> tuple[Tensor, Tensor]:
    """Gives the scores and values that a link function made, once they and `besides` are seen to fit together."""
    wanted = f"scores [links, heads] and values [links, heads · width] for {links} links"
    if not _is_pair(terms, 2, links) or terms[0].shape[1] == 0 or terms[1].shape[1] % terms[0].shape[1]:
        raise ValueError(f"the link function of a softmax must give a pair, {wanted}, not {_shapes(terms)}")
    scores, values = terms
    if besides is not None:
        widths = scores.shape[1], values.shape[1]
        fits = _is_pair(besides, 3, rows) and tuple(part.shape[2] for part in besides) == widths
        if not fits or besides[0].shape[1] != besides[1].shape[1]:
            wanted = f"scores [{rows}, terms, {widths[0]}] and values [{rows}, terms, {widths[1]}]"
            raise ValueError(f"`besides` of a softmax must be a pair, {wanted}, not {_shapes(besides)}")
    return scores, values


def _is_pair(found: Any, dimensions: int, length: int) -> bool:
    """Says whether these are two tensors, each with so many dimensions and of this length."""
    if not isinstance(found, tuple | list) or len(found) != 2:
        return False
    return all(isinstance(part, Tensor) and part.ndim == dimensions and len(part) == length for part in found)


def _shapes(found: Any) -> str:
    if isinstance(found, tuple | list):
        return " and ".join(_shapes(part) for part in found)
    return str([*found.shape]) if isinstance(found, Tensor) else type(found).__name__
