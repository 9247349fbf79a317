import subprocess
import sys

from tests.support.git import git


def test_both_sides_links_are_merged_and_the_persons_own_items_stay_put(tmp_path):
    base = "Sign it.\n\n## Related\n\n- [[Old]]\n- [[Kept]]\n- [[Mine]], which I wrote about\n"
    versions = {
        "ours": f"{base}- [[B]]\n",
        "base": base,
        "theirs": base.replace("- [[Old]]\n", "") + "- [[A]] · *why*\n",
    }
    for name, text in versions.items():
        (tmp_path / name).write_bytes(text.replace("it.", "all." if name == "ours" else "it.").encode())
    subprocess.run([sys.executable, "-m", "vaultlearn.vault.merge_driver", *versions], cwd=tmp_path)
    merged = git(tmp_path, "merge-file", "--stdout", *versions)
    assert merged == "Sign all.\n\n## Related\n\n- [[Kept]]\n- [[Mine]], which I wrote about\n- [[A]] · *why*\n- [[B]]"
