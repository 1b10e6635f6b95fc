"""xAPI statements. Each top-level key of a statement is a column of JSON text."""

from learnloop.intake.exports.export import Export
from learnloop.settings.schema import InputTable

VIDEO = "https://w3id.org/xapi/video/extensions"
CMI5_SESSION = "https://w3id.org/xapi/cmi5/context/extensions/sessionid"

VERB = "lower(regexp_extract(verb ->> '$.id', '([^/#]+)/?$', 1))"
IS_ACTIVITY = "coalesce(object ->> '$.objectType', 'Activity') = 'Activity'"
# An address is kept as its SHA-1, which is what mbox_sha1sum holds, so that the two forms are one learner.
ACTOR = """coalesce(
    known_as(sha1(lower(actor ->> '$.mbox')), sha1(actor ->> '$.mbox')),
    lower(actor ->> '$.mbox_sha1sum'),
    actor ->> '$.openid',
    trim(actor ->> '$.account.homePage') || '|' || trim(actor ->> '$.account.name')
)"""
# The English name, or else that of the first language by its code. The order of keys means nothing in JSON.
TITLE = """list_sort([
    (language not ilike 'en%', language, (object ->> '$.definition.name.*')[place])
    for language, place in json_keys(object, '$.definition.name')
])[1][3]"""
# The video profile writes the stretches that were played as "0[.]42.6[,]50[.]61".
PLAYED_SECONDS = f"""list_sum([
    greatest(try_cast(split_part(part, '[.]', 2) as double) - try_cast(split_part(part, '[.]', 1) as double), 0)
    for part in string_split(result ->> '$.extensions."{VIDEO}/played-segments"', '[,]')
])"""


def _related(relation: str, condition: str) -> str:
    """The id of the first context activity of this relation that meets the condition. One may stand without a list."""
    path = f"$.contextActivities.{relation}"
    activities = f"list_append(context -> '{path}[*]', context -> '{path}')"
    return f"[each ->> '$.id' for each in {activities} if {condition}][1]"


IS_COURSE = "(each ->> '$.definition.type') like '%/course'"
HAS_NO_TYPE = "(each ->> '$.definition.type') is null"

XAPI = Export(
    title="a file of xAPI statements",
    table=InputTable(
        "xapi",
        {"learner_id": "text", "statement_id": "text", "happened_at": "time", "verb": "text"},
        {
            "content_id": "text",
            "title": "text",
            "kind": "text",
            "course": "text",
            "attempt_id": "text",
            "duration_seconds": "seconds",
            "played_seconds": "number",
            "completed": "boolean",
            "voided_id": "text",
        },
        "happened_at",
        key=("statement_id",),
        is_export=True,
    ),
    headers=["actor", "verb", "object"],
    optional_headers=["id", "timestamp", "stored", "result", "context"],
    filter=f"coalesce(actor ->> '$.objectType', 'Agent') = 'Agent' or {VERB} = 'voided'",
    columns={
        # Who voided a statement is of no interest, and it stays void if they are erased.
        "learner_id": f"if({VERB} = 'voided', 'voided', {ACTOR})",
        "statement_id": 'coalesce(lower(id), md5(concat(actor, verb, object, result, "timestamp")))',
        "happened_at": 'coalesce("timestamp", "stored")',
        "verb": VERB,
        "content_id": f"if({IS_ACTIVITY}, object ->> '$.id', null)",
        "title": f"if({IS_ACTIVITY}, {TITLE}, null)",
        "kind": "regexp_extract(object ->> '$.definition.type', '([^/#]+)/?$', 1)",
        "course": f"""coalesce(
            {_related("parent", IS_COURSE)}, {_related("grouping", IS_COURSE)}, {_related("parent", HAS_NO_TYPE)}
        )""",
        "attempt_id": f"""coalesce(
            context ->> '$.extensions."{VIDEO}/session-id"', context ->> '$.extensions."{CMI5_SESSION}"'
        )""",
        "duration_seconds": "result ->> '$.duration'",
        "played_seconds": PLAYED_SECONDS,
        "completed": f"coalesce(result ->> '$.completion', if({VERB} in ('completed', 'passed'), 'true', null))",
        "voided_id": f"if({VERB} = 'voided', lower(object ->> '$.id'), null)",
    },
)
