"""The SQL that lays a later version's fields over an earlier one's, for `Settings(merged_versions=True)`."""

_MAP = "MAP(VARCHAR, JSON)"


def merged(earlier: str, later: str) -> str:
    """Both are JSON objects. A list whose items all have an `id` is merged item by item; any other is replaced."""
    old, new = f"json_extract(({earlier}::{_MAP})[field.key], '$[*]')", "json_extract(field.value, '$[*]')"
    lists = f"list_filter(map_entries({later}::{_MAP}), lambda field: {_has_ids(old)} AND {_has_ids(new)})"
    entry = f"{{'key': field.key, 'value': to_json({_merged_items(old, new)})}}"
    merged_lists = f"to_json(map_from_entries(list_transform({lists}, lambda field: {entry})))"
    return f"json_merge_patch({earlier}, {later}, {merged_lists})"


def _ids(items: str) -> str:
    return f"list_transform({items}, lambda item: json_extract_string(item, 'id'))"


def _has_ids(items: str) -> str:
    return f"(list_count({_ids(items)}) = len({items}) AND len({items}) > 0)"


def _merged_items(old: str, new: str) -> str:
    """Ids keep their order. Several items may share one, as the suppliers of an award do."""
    before, after = (
        f"list_filter({items}, lambda item: json_extract_string(item, 'id') = item_id)" for items in (old, new)
    )
    stated = f"list_filter(map_entries(patch::{_MAP}), lambda pair: json_extract_string(pair.value, '$') IS NOT NULL)"
    patched = f"to_json(map_concat(base::{_MAP}, map_from_entries({stated})))"
    both = _distinct(
        f"flatten(list_transform({after}, lambda patch: list_transform({before}, lambda base: {patched})))"
    )
    group = f"CASE WHEN len({before}) = 0 THEN {after} WHEN len({after}) = 0 THEN {before} ELSE {both} END"
    return f"flatten(list_transform({_distinct(_ids(f'list_concat({old}, {new})'))}, lambda item_id: {group}))"


def _distinct(items: str) -> str:
    """Unlike `list_distinct`, it keeps the order."""
    firsts = "list_filter(whole, lambda one, nth: list_position(whole, one) = nth)"
    return f"list_transform([{items}], lambda whole: {firsts})[1]"
