"""The app's credit rules reach every page, and are kept in a workspace."""

import risk
from tests.app.helpers import Visitor

LABEL = "Rules, as in a report config"


def test_rules_typed_on_the_page_are_in_force_and_saved():
    visitor = Visitor().press("Rates, options and shares")
    visitor.open("data", "Credit rules")
    visitor.set(LABEL, '[[credit_rules]]\nwhere = { dsk = "x" }\nrating = "B"').press("Apply the rules")
    assert "dsk" in " ".join(visitor.errors)
    visitor.set(LABEL, '[[credit_rules]]\nwhere = { id = "FINL1*" }\nrating = "B"').press("Apply the rules")
    data = visitor.visit.data
    saved = visitor.reimported().data
    for each in (data, saved):
        assert risk.price(each.book, each.market).loc["FINL1 2031", "rating"] == "B"
    assert "with_credit_rules" in data.code()[-1]


def test_the_rules_apply_to_the_benchmark_as_they_do_in_a_report():
    visit = Visitor().visit
    visit.use_sample("fund", "Loaded the sample")
    visit.configure(credit_rules=[{"where": {"class": "corporate"}, "class": "government"}])
    assert "corporate" not in set(risk.price(visit.benchmark, visit.market)["class"])
