"""The English verbs that open a request to a coding agent."""

from vaultlearn.text.words import word_set

VERBS = word_set("""
    activate add address adjust align amend analyse analyze answer append apply ask assert assume attach avoid base
    benchmark branch build bump call capture catch change check checkout choose cite clean clear close comment commit
    compare compile configure confirm connect consult continue convert copy cover create cut declare default define
    delete deploy describe disable do document double draft drop edit enable end ensure escape explain export extract
    fail fetch file finish fix follow force format generate get give go group handle hardcode implement import include
    indent inject inline install investigate keep kill label launch leave let limit link lint list load log look make
    mark match measure mention merge migrate mirror mock modify monitor move name note open pass pick pin place plan
    post prefer prefix prepare preserve print propose publish pull push put quote raise read rebase rebuild record
    refactor reference regenerate release remove rename replace reply report reproduce rerun research reset resolve
    respond restart retry return reuse revert review rewrite run save scan search send separate set share ship show
    sign simplify skip sort spawn specify split squash stage start stay stick stop store suggest summarise summarize
    switch sync tag take target tell test throw touch track translate treat trigger try type update upgrade use
    validate verify wait watch work wrap write
""")
# Nouns as often as verbs: "code and test" is no second request.
NOUNLIKE = word_set("""
    answer base branch build call change comment copy default document double draft end export file force format group
    import label limit link lint list load log match name note pass place plan post prefix record reference release
    report return search set stage store tag target test track type work
""")
