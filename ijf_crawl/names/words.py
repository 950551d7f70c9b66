"""Words that many names share, in English and French. No particular organization is named here."""


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _pairs(pairs: str) -> dict[str, str]:
    return {word: pair.split("=")[1] for pair in pairs.split() for word in pair.split("=")[0].split(",")}


LEGAL_FORMS = _set("""
    inc incorporated incorporee incorpore incorporation incorp ltd limited ltee limitee lte corp corporation co company
    cie compagnie ulc llc llp lp senc sencrl srl sec enr plc gmbh pty
""")
#: Legal forms as they are mistyped, or cut off by the end of a field.
BROKEN_FORMS = _set("""
    icn ince inco incor incorpor incorporat incorporate lt lts ldt lted lim limi limit limite limted limitd
    corpo corpor corpora corporat corporati corporatio coporation corportation corporaton comp compa compan
""")
ARTICLES = _set("the les le la")
CONNECTIVES = ARTICLES | _set("and of for de du des d l pour en au aux in on sur")
SHORT_FORMS = _pairs("""
    intl,internationale=international assoc=associate assn=association bros=brother svc,svcs=service mfg=manufacturing
    mgmt,mgt=management center,ctr=centre defense=defence dept=department univ=university cdn=canadian cda=canada
    saint=st sainte=ste groupe,grp=group technologie=technology systeme=system entreprise=enterprise
""")
PLACES = _set("""
    ab bc mb nb nl ns nt nu on pe pei qc sk yt ont que alberta british columbia manitoba new brunswick newfoundland
    nova scotia ontario quebec saskatchewan yukon canada ottawa toronto montreal vancouver calgary edmonton winnipeg
    halifax victoria regina saskatoon gatineau mississauga dartmouth moncton fredericton kingston london burnaby
    markham whitehorse yellowknife kanata nepean st johns
""")
#: French words, and the English for each that does not begin alike.
ENGLISH_FOR = _pairs("""
    conseil=council recherche=research banque=bank sante=health ministere=department travau,travaux=work ville=city
    societe=society gouvernement,gouvernementaux=government affaire=affair peche=fishery ressource=resource
    chambre=chamber ecole=school hopital=hospital musee=museum fondation=foundation bureau=office agence=agency
    conseiller=advisor gestion=management assurance=insurance vie=life eau=water parc=park emploi=employment
    securite=security surete=safety droit=right femme=women enfant=children jeunesse=youth nord=north sud=south
    est=east ouest=west croix=cross rouge=red armee=army salut=salvation poste=post chemin=railway norme=standard
    ingenieur=engineer genie,ingenierie=engineering avocat=lawyer barreau=bar medecin=physician infirmiere=nurse
    producteur=producer laitier=dairy aliment=food foret=forest syndicat=union reseau=network monnaie=mint
    bibliotheque=library patrimoine=heritage mondiale,mondial=world etrangere=foreign anciens=veteran conception=design
    developpement=development donnee=data logiciel=software batiment=building constructeur=builder maison=house
    acier=steel bois=wood petrole=oil gaz=gas mine,miniere=mining pont=bridge aeroport=airport ami=friend
    nouveau,nouvelle=new ecosse=scotia premiere=first autochtone=indigenous etude=study fonds,fond=fund
    travail=labour travailleur=worker detail=retail centrale=central coeur=heart ordre=order espace,spatiale=space
""")
#: What a name says of its trade and form, and not of who it is.
COMMON = _set("""
    service system solution technology group canada canadian international national consulting consultant construction
    engineering engineer management associate association communication enterprise equipment industry industrial
    product resource environmental environment corporation company limited incorporated contracting contractor
    architect architecture architectural electric electrical electronic mechanical security software business
    information development professional scientific research university institute laboratory marine medical
    pharmaceutical transport transportation insurance assurance financial holding partner partnership property
    maintenance manufacturing distribution aviation aerospace helicopter network computer training translation
    instrument foundation society council federation department government community building furniture office
    energy petroleum logistic global general america american centre health supply sale world human advanced
    integrated staffing personnel recruitment publishing printing plumbing heating roofing paving excavation
    restoration investment capital wireless telecom telecommunication defence strategy strategic marketing
    college hospital school power air auto media design data food fuel oil bank life post park public northern
    southern eastern western north south east west atlantic pacific central royal first united new city
""")
