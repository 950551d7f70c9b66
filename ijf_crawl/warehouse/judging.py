"""Takes a person's decision that two names are one organization or two, unless it contradicts an earlier one."""

from ijf_crawl.display import one_line
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.names.keys import plain
from ijf_crawl.store import judgements
from ijf_crawl.store.judgements import Judgement, Verdict
from ijf_crawl.store.root import Root, file_lock
from ijf_crawl.warehouse.build import Warehouse
from ijf_crawl.warehouse.organizations import Named, find, org_ids, resolve
from ijf_crawl.warehouse.session import Connection


class Contradiction(IjfError):
    """Nothing was stored."""


def decide(root: Root, verdict: Verdict, one: str, other: str) -> tuple[str, str]:
    """Each is a name or an id. Gives the two names as they are stored."""
    with file_lock(root.home / f"{judgements.FOLDER}.lock", wait=True), Warehouse(root).connect() as connection:
        earlier = judgements.standing(root)
        if verdict is Verdict.UNDO:
            pairs = [(each.name, each.other_name) for each in _to_undo(connection, earlier, one, other)]
        else:
            first, second = resolve(connection, one), resolve(connection, other)
            if plain(first.name) == plain(second.name):
                raise UsageError(
                    f"Both stand for {one_line(first.name)!r}. Give two of the spellings that `pipe org show` lists."
                )
            if verdict is Verdict.SAME:
                _refuse_if_parted(connection, earlier, first, second)
            elif chain := _chain(earlier, first.name, second.name):
                raise _contradiction(chain)
            pairs = [(first.name, second.name)]
        judgements.record(root, verdict, pairs)
    return pairs[0]


def described(judgement: Judgement) -> str:
    names = f"{one_line(judgement.name)!r} and {one_line(judgement.other_name)!r}"
    verdict = "the same" if judgement.verdict is Verdict.SAME else "different"
    return f"{names} are {verdict} (decided {judgement.decided_at:%Y-%m-%d %H:%M} UTC)"


def _contradiction(earlier: list[Judgement]) -> Contradiction:
    lines = "".join(f"\n  {described(each)}" for each in earlier)
    return Contradiction(f"That contradicts what was decided:{lines}\nFirst withdraw that with `pipe org undo A B`.")


def _refuse_if_parted(connection: Connection, earlier: list[Judgement], first: Named, second: Named) -> None:
    ids = org_ids(connection, (name for each in earlier for name in (each.name, each.other_name)))
    joining = {first.org_id, second.org_id}
    parted = [each for each in earlier if each.verdict is Verdict.DIFFERENT]
    if against := [each for each in parted if {ids[each.name], ids[each.other_name]} == joining]:
        raise _contradiction(against)


def _chain(earlier: list[Judgement], start: str, end: str) -> list[Judgement]:
    """The decisions that make two names the same, if any do."""
    ways: dict[str, list[Judgement]] = {plain(start): []}
    waiting = [plain(start)]
    for spelling in waiting:
        for each in earlier:
            ends = {plain(each.name), plain(each.other_name)}
            if each.verdict is Verdict.SAME and spelling in ends:
                for reached in ends - ways.keys():
                    ways[reached] = [*ways[spelling], each]
                    waiting.append(reached)
    return ways.get(plain(end), [])


def _to_undo(connection: Connection, earlier: list[Judgement], one: str, other: str) -> list[Judgement]:
    """By the names as typed, which no record need still hold; or else by what they stand for."""

    def between(*names: str) -> list[Judgement]:
        return [each for each in earlier if {plain(each.name), plain(each.other_name)} == set(map(plain, names))]

    if found := between(one, other):
        return found
    if (first := find(connection, one)) and (second := find(connection, other)):
        if found := between(first.name, second.name) or _only(_chain(earlier, first.name, second.name)):
            return found
        ids = org_ids(connection, (name for each in earlier for name in (each.name, each.other_name)))
        asked = {first.org_id, second.org_id}
        if found := _only([each for each in earlier if {ids[each.name], ids[each.other_name]} == asked]):
            return found
    raise UsageError(
        f"No single decision stands on {one_line(one)!r} and {one_line(other)!r}. `pipe org show NAME` lists the "
        "decisions. To part names that a rule joined, use `pipe org different`."
    )


def _only(found: list[Judgement]) -> list[Judgement]:
    return found if len(found) == 1 else []
