"""What a column's name hints at. A hint only breaks a tie between two readings of the values.

Each pattern is matched against all of a name's words, in lower case and with single spaces: "userID" is "user id".
"""

import re

_ID = "ids?|uuid|guid|uid"
_SUFFIX = f"( ?({_ID}|no|nr|num|number|key|code|name))?"
_WHO = (
    "user|customer|client|visitor|member|account|session|device|patient|subject|donor|participant|person|"
    "respondent|student|employee|household|animal|mouse"
)
_RECORD = "row|event|order|sample|record|cell|transaction|request|tail|serial|vehicle"
_PLACE = "school|classroom|clinic|hospital|centre|center|site|store|village|team|batch|plate|cage"
_MOMENT = "time|timestamp|ts|date|datetime|epoch|created|updated|at"
_TIME = f"{_MOMENT}|sec|seconds|utc|unix|s|ms|us|ns"
_DURATION = "response|elapsed|duration|latency|wait|run|cpu|total|reaction|delay"

#: "user" and "order_no", but not "visits_per_user".
INDIVIDUAL = rf"{_ID}|(?!.*\bper )(.* )?(({_WHO}){_SUFFIX}|({_RECORD}) ?({_ID}|no|nr|num|number))"
#: An individual, or anything else that rows belong to: "school", "product_id".
KEY = rf"{INDIVIDUAL}|(?!.*\bper )(.* )?({_ID}|({_PLACE}){_SUFFIX})"
COUNTER = rf"(.* )?({_ID}|itemid|index|idx|row|key|serial|no|nr|num|unnamed|event|record|seq)"
#: "created_at", but not "response_time".
MOMENT = rf"(?!.*\b({_DURATION})\b).*\b({_MOMENT})\b.*"
ANY_TIME = rf".*\b({_TIME})\b.*"
#: "Time (s)" and a cytometer's "HDR-V", but not "reaction_time".
CLOCK = rf"(({_TIME})\b ?)+|.*\b(hdr|clock|ticks?|counter|acquisition|acq)\b.*"
CALENDAR = r"((year|quarter|month|week|day|weekday|dow|of|name)\b ?)+"
FILE = r".*\b(file|filename|path|filepath)\b.*"


def words(name: object) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))]


def suggests(name: object, pattern: str) -> bool:
    return re.fullmatch(pattern, " ".join(words(name))) is not None
