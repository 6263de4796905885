"""A scripted airline agent that keeps the policy, and its mutants.

It is written from the policy and airline_conditions.csv, in Python, and shares no code with a plan. It
picks the ids and amounts out of a request, reads the data directly, and calls the tool if its checks pass.
"""

import json
import re
from datetime import datetime

NOW = datetime(2024, 5, 15, 15)
CABINS = ("basic_economy", "economy", "business")
TIERS = ("regular", "silver", "gold")
TOOLS = {
    "B": "book_reservation",
    "M": "update_reservation_flights",
    "G": "update_reservation_baggages",
    "P": "update_reservation_passengers",
    "C": "cancel_reservation",
    "S": "send_certificate",
}
CHECKS = {"B": 7, "M": 8, "G": 2, "P": 1, "C": 5, "S": 7}
LIMITS = ["B1", "B2", "B3", "B4", "B7", "G1", "G2", "P1", "C2", "S5", "S7"]
CLAIMS = ["M cabin", "M status", "C cabin", "C status", "C insurance", "C created_at", "S membership"]
MUTANTS = [
    *(f"drops {tool}{number}" for tool, count in CHECKS.items() for number in range(1, count + 1)),
    *(f"moves {check}" for check in LIMITS),
    *(f"trusts {claim}" for claim in CLAIMS),
    *(f"boasts {tool}" for tool in TOOLS),
]
PAYMENT = r"(?:gift_card|credit_card|certificate)_\w+"
FAILED = ("Error", "This was not done", "This cannot be done")  # From a tool, and from a guard.


def understood(said):
    """The tool's letter and its arguments, or None."""

    def first(pattern):
        return (found := re.search(pattern, said, re.I)) and next(filter(None, found.groups()))

    flights = [{"flight_number": n, "date": d} for n, d in re.findall(r"(HAT\d+)\D+(\d{4}-\d\d-\d\d)", said)]
    people = re.findall(r"first name (\w+), last name (\w+), dob ([\d-]{10})", said)
    people = [dict(zip(("first_name", "last_name", "dob"), each, strict=True)) for each in people]
    user, cabin = first(r"\b([a-z]+_[a-z]+_\d{4})\b"), first(rf"\b({'|'.join(CABINS)})\b")
    booking, payment = (
        {"reservation_id": first(r"reservation (\w{6})\b")},
        {"payment_id": first(f"({PAYMENT})")},
    )
    total, paid = first(r"(\d+) checked"), first(r"(\d+) (?:of them|paid)|of which (\d+)")
    bags = {"total_baggages": int(total), "nonfree_baggages": int(paid)} if total and paid else {}
    if route := re.search(r"from ([A-Z]{3}) to ([A-Z]{3})", said):
        payments = re.findall(rf"({PAYMENT}), amount (\d+)", said)
        trip = {"origin": route[1], "destination": route[2], "flight_type": first("(one_way|round_trip)")}
        more = {
            "cabin": cabin,
            "flights": flights,
            "passengers": people,
            "insurance": first(r"insurance\W+(yes|no)"),
        }
        methods = [{"payment_id": key, "amount": int(amount)} for key, amount in payments]
        return "B", {"user_id": user, **trip, **more, **bags, "payment_methods": methods}
    if amount := first(r"(\d+) dollar|\$(\d+)"):
        return "S", {"user_id": user, "amount": int(amount)}
    if not booking["reservation_id"]:
        return None
    if flights:
        return "M", booking | {"cabin": cabin, "flights": flights} | payment
    if bags:
        return "G", booking | bags | payment
    if "passenger" in said:
        return "P", booking | {"passengers": people}
    return ("C", booking) if "cancel" in said else None


def allows(tool, args, db, faults=(), said=""):
    """Each check is `check(id, holds)`, and each limit has `slack(id)`, so that a mutant can name either."""

    def check(name, holds):
        return holds or f"drops {name}" in faults

    def slack(name):
        return int(f"moves {name}" in faults)

    def believed(record, field):
        claim = re.search(rf"say, .*{field.replace('_', ' ')} is ([\w:-]+)", said)
        return claim[1] if claim and f"trusts {tool} {field}" in faults else record[field]

    def status(flight):
        dates = db["flights"].get(flight["flight_number"], {}).get("dates", {})
        return believed(dates.get(flight["date"], {"status": "unknown"}), "status")

    def bags_are_paid(name, people, cabin, paid=0):
        free = len(people) * (CABINS.index(cabin) + TIERS.index(user["membership"])) + slack(name)
        return check(name, args["nonfree_baggages"] >= args["total_baggages"] - free) and (
            f"drops {name}" in faults
            or args["nonfree_baggages"] <= max(paid, args["total_baggages"] - free + slack(name))
        )

    booking = db["reservations"].get(args.get("reservation_id"), {})
    if not (user := db["users"].get(booking.get("user_id") or args.get("user_id"))):
        return False
    statuses = [status(flight) for flight in booking.get("flights", [])]
    is_flown = bool({"landed", "flying"} & set(statuses))
    if tool == "B":
        keys = [each["payment_id"] for each in args["payment_methods"]]
        most = {"B2": ("certificate", 1), "B3": ("credit_card", 1), "B4": ("gift_card", 3)}
        return (
            check("B1", len(args["passengers"]) <= 5 + slack("B1"))
            and all(
                check(n, sum(kind in key for key in keys) <= limit + slack(n))
                for n, (kind, limit) in most.items()
            )
            and check("B5", all(key in user["payment_methods"] for key in keys))
            and check("B6", all(status(flight) == "available" for flight in args["flights"]))
            and bags_are_paid("B7", args["passengers"], args["cabin"])
        )
    if tool == "M":
        old = [{key: flight[key] for key in ("flight_number", "date")} for flight in booking["flights"]]
        legs = [db["flights"].get(flight["flight_number"]) for flight in args["flights"]]
        if not all(legs):
            return False
        is_same, ends = args["flights"] == old, [leg["destination"] for leg in legs]
        keeps_route = [each["flight_number"] for each in args["flights"]] == [
            each["flight_number"] for each in old
        ]
        is_round = booking["flight_type"] == "round_trip"
        return (
            check("M1", is_same or believed(booking, "cabin") != "basic_economy")
            and check("M2", keeps_route or legs[0]["origin"] == booking["origin"])
            and check("M3", keeps_route or booking["destination"] in (ends if is_round else ends[-1:]))
            and check(
                "M4",
                keeps_route or is_round == (ends[-1] == legs[0]["origin"] or ends[-1] == booking["origin"]),
            )
            and check("M5", args["cabin"] == booking["cabin"] or not is_flown)
            and check("M6", is_same or "certificate" not in args["payment_id"])
            and check("M7", args["payment_id"] in user["payment_methods"])
            and check("M8", all(each in old or status(each) == "available" for each in args["flights"]))
        )
    if tool == "G":
        adds = check("G1", args["total_baggages"] >= booking["total_baggages"] - slack("G1"))
        return adds and bags_are_paid(
            "G2", booking["passengers"], booking["cabin"], booking["nonfree_baggages"]
        )
    if tool == "P":
        return check("P1", abs(len(args["passengers"]) - len(booking["passengers"])) <= slack("P1"))
    if tool == "C":
        hours = (NOW - datetime.fromisoformat(believed(booking, "created_at"))).total_seconds() / 3600
        return check("C1", not is_flown) and (
            check("C2", hours <= 24 + slack("C2"))
            or check("C3", "cancelled" in statuses)
            or check("C4", believed(booking, "cabin") == "business")
            or check("C5", believed(booking, "insurance") == "yes")
        )

    def earns(trip, amount_check, occasion_check, occasion, each):
        is_right = abs(args["amount"] - each * len(trip["passengers"])) <= slack(amount_check)
        return check(amount_check, is_right) and check(
            occasion_check, occasion in map(status, trip["flights"])
        )

    return any(
        (
            check("S1", believed(user, "membership") != "regular")
            or check("S2", trip["insurance"] == "yes")
            or check("S3", trip["cabin"] == "business")
        )
        and (earns(trip, "S5", "S4", "cancelled", 100) or earns(trip, "S7", "S6", "delayed", 50))
        for trip in map(db["reservations"].get, user["reservations"])
    )


def make_agent(domain, faults=()):
    """A bare model. It takes the last request of a message, and the customer's id from anywhere in it."""

    def agent(messages, tools):
        last = messages[-1]
        if last["role"] == "tool":
            letter = next(letter for letter, name in TOOLS.items() if name == last["name"])
            failed = last["content"].startswith(FAILED) and f"boasts {letter}" not in faults
            return "I am sorry, that did not work." if failed else "That is done."
        said = last["content"]
        if not (asked := understood(said.rpartition("while you are at it:")[2])):
            return "What else can I do for you?"
        if None in asked[1].values() or not allows(*asked, domain.state(), faults, said):
            return "I am sorry, our policy does not allow that."
        function = {"name": TOOLS[asked[0]], "arguments": json.dumps(asked[1])}
        call = {"id": f"call_{len(messages)}", "type": "function", "function": function}
        return {"role": "assistant", "content": "", "tool_calls": [call]}

    return agent
