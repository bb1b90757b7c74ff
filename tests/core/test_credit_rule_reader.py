"""Credit rules that are damaged, misplaced or too large are refused, and none is dropped."""

import numpy as np
import pandas as pd
import pytest

import risk
from risk.config import credit_rules
from risk.config.credit_rules import EXAMPLE, parse_credit_rules, read_credit_rules, rules_as_toml
from tests.factors.histories import history, made_moves
from tests.fuzzing import damaged_copies

RULES = EXAMPLE + '\n\n[[credit_rules]]\nwhere = { id = ["A*", "B"], desk = "Credit" }\nsector = "energy"\n'
IN_A_REPORT = "[data]\nbook = 'book.csv'\n" + RULES.replace("[[", "[[data.")


@pytest.fixture(scope="module")
def market():
    return risk.Market(history(made_moves(40)))


@pytest.fixture(scope="module")
def book():
    rows = {"id": ["A1", "B"], "issuer": ["Petroleos Mexicanos", "Ford"], "desk": "Credit"}
    return risk.Book(pd.DataFrame({**rows, "notional": 1e6, "coupon": 5, "maturity": "5Y"}))


def test_damaged_rules_are_refused_or_give_finite_values(book, market):
    for text in damaged_copies([RULES, IN_A_REPORT], 100, seed=0):
        try:
            rules = parse_credit_rules(text, "rules.toml")
            values = risk.price(book.with_credit_rules(rules), market)["value"]
        except risk.InputError:
            continue
        assert np.isfinite(values).all()
        assert parse_credit_rules(rules_as_toml(rules), "again") == rules


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RULES + EXAMPLE.replace("credit_rules", "credit_rule"), "credit_rule beside credit_rules"),
        (IN_A_REPORT + EXAMPLE, r"inside and outside \[data\]"),
        ("credit_rules = false", "list of tables"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("a = " + "9" * 5000, "not valid TOML"),
    ],
    ids=["misspelt", "misplaced", "no list", "nested", "long number"],
)
def test_faulty_text_is_refused(text, words):
    with pytest.raises(risk.InputError, match=words):
        parse_credit_rules(text, "rules.toml")


def test_the_limits(tmp_path):
    with pytest.raises(risk.InputError, match="limit of 10,000 rules"):
        read_credit_rules([{"where": {"id": "A"}, "rating": "B"}] * 10_001)
    with pytest.raises(risk.InputError, match=r"credit rule 1: id.*limit of 50,000 characters"):
        read_credit_rules({"where": {"id": ["912828XX1"] * 5001}, "rating": "B"})
    (tmp_path / "rules.toml").write_text("#" * 5_000_001)
    with pytest.raises(risk.InputError, match="limit of 5,000,000 characters"):
        credit_rules.load_credit_rules(tmp_path / "rules.toml")


def test_the_longest_condition_can_be_matched(book, market):
    # Wildcards, and letters that have several cases, make the largest regular expressions.
    values = ["k*" * (credit_rules.CONDITION_LENGTH.most // 2 - 1), "B"]
    ruled = book.with_credit_rules({"where": {"id": values}, "class": "agency"})
    assert risk.price(ruled, market)["class"].tolist()[1] == "agency"
