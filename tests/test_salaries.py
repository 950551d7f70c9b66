"""Ontario's salaries: the saved rows of four years, and what an addendum does to a sum."""

from support.stand_ins.sal_on import FRENCH, HEADER, NO_SALARIES, stated


def imported(project, files):
    for name, body in files.items():
        (project.folder / name).write_bytes(body if isinstance(body, bytes) else body.encode())
    outcome = project.crawl(source="sal/on", file=[project.folder / name for name in files])
    assert outcome.is_complete, str(outcome)
    return outcome


def test_years_are_imported_in_any_order_and_each_is_a_table(project, shared):
    saved = {int(file.stem): file.read_bytes() for file in (shared / "sources/sal_on").glob("*.csv")}
    imported(project, {"list.csv": saved[2018], "liste.csv": FRENCH, "employers.csv": NO_SALARIES})
    imported(project, {f"{year}.csv": saved[year] for year in (1996, 2001, 2003)})
    query = "SELECT year, count(*), sum(amount_to_sum) FROM salaries GROUP BY year ORDER BY year"
    assert project.sql(query) == [(year, *stated(saved[year].decode())) for year in sorted(saved)]
    assert project.sql("SELECT person, position FROM salaries WHERE year = 2001 AND person LIKE '%BAIRD'") == [
        ("JOHN BAIRD", "Minister of Community & Social Services")
    ]
    # Saved again in another encoding, with a row gone, a salary corrected, and a row that names another year.
    header, _, second, *others = saved[2018].decode("utf-8-sig").splitlines()
    stray = "Colleges,Côté,Renée,100001,0,Nowhere College,Dean,2003"
    again = "\r\n".join([header, stray, *reversed(others), second.replace("160044.73", "160440.73")])
    imported(project, {"list.csv": again.encode("cp1252")})
    events = """
        SELECT change, person FROM record_changes JOIN sal_on USING (rid)
        WHERE change <> 'added' OR organization = 'Nowhere College' ORDER BY ALL
    """
    assert project.sql(events) == [("added", "Renée Côté"), ("changed", "Levezun Kuzu"), ("missing", "Fukara Durula")]


def test_an_addendum_counts_each_salary_once_whether_or_not_the_list_has_it_already(project):
    # The surname, salary, employer and title; the status if it is in the addendum; and why it is not summed.
    cases = [
        ("Raised,100,A,Dean", None, "restated"),
        ("Raised,110,A,Dean", "Changed", None),
        ("Applied,120,A,Dean", None, "restated"),
        ("Applied,120,A,Dean", "Change", None),
        ("Late,130,A,Dean", "Addition", None),
        ("Merged,140,A,Dean", None, None),
        ("Merged,140,A,Dean", "Addition", "copy"),
        ("Twice,150,A,Dean", None, "deleted"),
        ("Twice,150,A,Dean", None, None),
        ("Twice,150,A,Dean", "Deletion", "deleted"),
        ("Namesake,160,A,Dean", None, None),
        ("Namesake,165,A,Dean", "Deletion", "deleted"),
        ("Namesake,166,A,Dean", "Addition", None),
        ("Two,170,A,Dean", None, None),
        ("Two,171,A,Nurse", None, "restated"),
        ("Two,172,A,Nurse", "Changed", None),
        ("Unclear,180,A,Dean", None, None),
        ("Unclear,181,A,Dean", None, None),
        ("Unclear,182,A,Dean", "Changed", "unmatched change"),
        ("Moved,190,A,Dean", None, "restated"),
        ("Moved,190,B,Dean", "Changed", None),
        ("Mispelt,200,A,Dean", None, None),
        ("Misspelt,200,A,Dean", "Changed", "unmatched change"),
        ("Retitled,210,A,Dean", None, "deleted"),
        ("Retitled,210,A,Dean", "Deletion", "deleted"),
        ("Retitled,210,A,Provost", "Addition", None),
    ]
    main, addendum, expected = [HEADER], [f"{HEADER},Status"], []
    for cells, status, reason in cases:
        name, salary, employer, title = cells.split(",")
        row = f"Colleges,{name},Robin,{salary}000,0,College {employer},{title},2023"
        addendum.append(f"{row},{status}") if status else main.append(row)
        expected.append((f"Robin {name}", int(salary) * 1000, bool(status), reason or "", reason is None))
    imported(project, {"a.csv": "\n".join(main)})
    imported(project, {"b.csv": "\n".join(addendum)})
    query = "SELECT person, amount, addendum NOTNULL, coalesce(not_summed, ''), amount_to_sum NOTNULL FROM salaries"
    assert sorted(project.sql(query)) == sorted(expected)
