"""Tells a person's name from an organization's, as far as the name alone can.

The patterns read a name in lower case and without accents, and mean the same to Python and to DuckDB.
"""

import re

from ijf_crawl.names import words as known
from ijf_crawl.words import fold

GIVEN_NAMES = known.word_set("""
    aaron adam ahmed alain alan albert alex alexander alexandre ali alice allan amanda amy andre andrea andrew angela
    ann anna anne annie anthony antoine barbara barry benjamin benoit bernard beverly bob brad brenda brent brian
    brigitte bruce bruno carl carlos carol carole caroline catherine cathy chantal charles cheryl chris christian
    christina christine christopher cindy claire claude colin craig cynthia dan daniel danielle darren dave david
    deborah debbie denis denise dennis derek diana diane dominique don donald donna doug douglas edward elaine elizabeth
    emily emma eric erin etienne fatima francine francois francoise frank fred gabriel gaetan gary genevieve george
    gerald gerard gilles glen glenn gordon greg gregory guillaume guy harold heather helen helene hugh ian isabelle
    jacqueline jacques james jane janet janice jason jean jeanne jeannie jeannine jeff jeffrey jennifer jeremy jessica
    jim joan joanne jocelyn joe johanne john jon jonathan jose josee joseph joshua joyce juan judith judy julia julie
    justin karen katherine kathleen kathryn kathy keith ken kenneth kevin kim kimberly kyle larry laura laurent linda
    lisa lise lori louis louise luc lucie lynn manon marc marcel margaret maria marie marilyn mario mark martin martine
    mary mathieu matthew maurice maxime melanie melissa michael michel michele michelle mike mohamed mohammed monique
    muhammad nancy natalie nathalie neil nicholas nicolas nicole norman normand olivier pamela pascal patrice patricia
    patrick paul pauline peter philip philippe pierre rachel randy raymond rebecca rejean rene richard rick rob robert
    robin roger ron ronald ruth ryan samuel sandra sara sarah scott sean sebastien serge sharon shawn sheila shirley
    simon sophie stephane stephanie stephen steve steven susan suzanne sylvain sylvie terry thomas tim timothy todd tom
    tony tracy trevor tyler valerie veronique vincent walter wayne wendy william yves yvon zoe
""")
#: These, like many short words, are also surnames or given names.
_ALSO_PEOPLE = known.word_set("america brother eastern justice western")
_OF_ORGANIZATIONS = {word for word in known.COMMON | known.LEGAL_FORMS if len(word) > 6} - _ALSO_PEOPLE
_OF_ORGANIZATIONS |= known.NOT_COMPANIES | known.word_set("""
    inc ltd ltee corp cie ulc llc llp senc sencrl enr plc gmbh group groupe system canada energy supply media design
    hotel motor fund trust industries properties technologies friends amis
""")

#: A legal form, a company number, or a word for a trade or a kind of body.
ORGANIZATION = rf"\b(?:{'|'.join(sorted(_OF_ORGANIZATIONS))})s?\b|\d{{5}}|\blocal \d"
#: "Lee, Ann" or "Ann Lee". It holds only where `ORGANIZATION` is not found.
PERSON = (
    r"^\s*(?:[a-z'’-]+(?: [a-z'’-]+)?, *[a-z'’-]+(?: [a-z.-]+){0,2}"
    rf"|(?:mr|mrs|ms|dr|mme|{'|'.join(sorted(GIVEN_NAMES))})\.?(?:[ -]+[a-z'’.]+){{1,3}})\s*$"
)
_ORGANIZATION, _PERSON = re.compile(ORGANIZATION), re.compile(PERSON)


def shows_organization(name: str) -> bool:
    return bool(_ORGANIZATION.search(fold(name, for_ids=True)))


def shows_person(name: str) -> bool:
    return bool(_PERSON.search(fold(name, for_ids=True))) and not shows_organization(name)
