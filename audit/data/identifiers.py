"""Which columns identify someone or something."""

import re

import numpy as np
import pandas as pd

from audit.core.names import words_of
from audit.core.space import Array
from audit.data import cells

KEYS = {
    "id",
    "uid",
    "uuid",
    "guid",
    "key",
    "index",
    "idx",
    "no",
    "nr",
    "num",
    "number",
    "code",
    "ref",
    "hash",
}
PEOPLE = (
    "account|acct|applicant|borrower|candidate|citizen|claimant|client|cust|customer|defendant|donor|driver|"
    "emp|employee|individual|member|participant|patient|person|player|policyholder|respondent|speaker|"
    "student|subject|subscriber|user|visitor|voter|worker"
)
OF_A_PERSON = re.compile(
    rf"(?:{PEOPLE})(?:{'|'.join(sorted(KEYS))}|name)?|[pu]?id|[gu]uid|ssn|mrn|e?mail(?:address)?|fullname"
)
THINGS = {
    "batch",
    "branch",
    "category",
    "class",
    "code",
    "fold",
    "item",
    "label",
    "product",
    "region",
    "store",
}
FOLLOW_THE_SCORE = {"rank", "ranking", "score", "position", "points"}
STRONG_ENDING = re.compile(rf".*(?:{PEOPLE})(?:id|uid|uuid|key)")


def names_a_person(name: str) -> bool:
    """Such as `id`, `patient`, `customer_no` or `hashedUserId`."""
    joined = "".join(words_of(name))
    return bool(OF_A_PERSON.fullmatch(joined) or STRONG_ENDING.fullmatch(joined))


def names_a_key(name: str) -> bool:
    """Of a person or of anything else, such as `order_id`."""
    words = words_of(name)
    return names_a_person(name) or (bool(words) and words[-1] in KEYS) or words[:1] == ["id"]


def names_a_thing(name: str) -> bool:
    """Such as `zip_code` or `class_id`, which many people share."""
    return not THINGS.isdisjoint(words_of(name))


def as_labels(column: pd.Series) -> Array | None:
    """Its cells as text, unless they are measurements with decimals or lists, which identify nothing."""
    return cells.text(column).to_numpy() if _can_identify(column) else None


def _can_identify(column: pd.Series) -> bool:
    return not column.iloc[:200].map(str).str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*(?:e.*)?|[\[{].*").any()


def lasting_order(columns: pd.DataFrame, unit: pd.Series | None, truth: Array) -> Array:
    """The rows by the first column that tells each from the rest, so that sorting a file changes nothing.

    Without one they go by person, or stay in the order of the file.
    """
    for name in columns.columns:
        is_candidate = FOLLOW_THE_SCORE.isdisjoint(words_of(name)) and columns[name][:1000].map(str).is_unique
        order = cells.order_as_text(columns[name]) if is_candidate and _can_identify(columns[name]) else None
        if order is not None:
            return order
    return np.arange(len(truth)) if unit is None else np.lexsort((truth, cells.text(unit).to_numpy(str)))
