"""The SQL that lays a later version's fields over an earlier one's, for `Settings(merged_versions=True)`."""

_MAP = "MAP(VARCHAR, JSON)"


def merged(earlier: str, later: str) -> str:
    """Both are JSON objects. A list whose items all have an `id` is merged item by item; any other is replaced."""
    old = f"{earlier}::{_MAP}[field.key]"
    lists = f"""[
        {{'key': field.key, 'value': to_json({_merged_items(f"({old} -> '$[*]')", "(field.value -> '$[*]')")})}}
        FOR field IN map_entries({later}::{_MAP})
        IF {_has_ids(old)} AND {_has_ids("field.value")}
    ]"""
    return f"json_merge_patch({earlier}, {later}, to_json(map_from_entries({lists})))"


def _has_ids(value: str) -> str:
    return f"list_bool_and([(item ->> 'id') IS NOT NULL FOR item IN ({value} -> '$[*]')])"


def _merged_items(old: str, new: str) -> str:
    """Ids keep their order. Several items may share one, as the suppliers of an award do."""
    ids = _distinct(f"[item ->> 'id' FOR item IN list_concat({old}, {new})]")
    before, after = (f"[item FOR item IN {items} IF (item ->> 'id') = item_id]" for items in (old, new))
    stated = f"map_from_entries([pair FOR pair IN map_entries(patch::{_MAP}) IF (pair.value ->> '$') IS NOT NULL])"
    patched = f"flatten([[to_json(map_concat(base::{_MAP}, {stated})) FOR base IN {before}] FOR patch IN {after}])"
    return f"""flatten([
        CASE WHEN len({before}) = 0 OR len({after}) = 0 THEN list_concat({before}, {after}) ELSE {_distinct(patched)} END
        FOR item_id IN {ids}
    ])"""


def _distinct(items: str) -> str:
    """Unlike `list_distinct`, it keeps the order."""
    return f"[list_filter(whole, lambda one, nth: list_position(whole, one) = nth) FOR whole IN [{items}]][1]"
