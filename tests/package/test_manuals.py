"""The man page and each shell's completion, against the binary's help."""

import gzip
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MANUALS = HERE.parents[1] / "deploy/package/manuals"
SHELLS = ["bash", "zsh", "fish"]
SCRIPTS = {
    "bash": "bash-completion/completions/berth",
    "zsh": "zsh/vendor-completions/_berth",
    "fish": "fish/vendor_completions.d/berth.fish",
}


def output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=60, **options).stdout


def offers(shell, script, line, folder):
    """What the shell offers for the last word of `line`."""
    if shell == "bash":
        words = re.split(r" |(=)", line)
        array = shlex.join(word for word in words if word is not None)
        program = f'. "$0"; COMP_WORDS=({array}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _berth; '
        command = ["bash", "-c", program + 'printf "%s\\n" "${COMPREPLY[@]}"', script]
    elif shell == "zsh":
        command = ["zsh", "-f", HERE / "offers.zsh", script, line]
    else:
        command = ["fish", "--no-config", "-c", "source $argv[1]; complete -C $argv[2]", script, line]
    printed = output(*command, cwd=folder, env={"PATH": os.environ["PATH"], "HOME": str(folder)})
    return {offer.split()[0].split("=")[-1] for offer in printed.splitlines() if offer.strip()}


@pytest.fixture
def complete(usr, tmp_path, shell):
    return lambda line: offers(shell, usr / "share" / SCRIPTS[shell], line, tmp_path)


@pytest.fixture(scope="module")
def helps(usr):
    """The help of each command, by the words that start it."""
    top = output(usr / "bin/berth", "--help")
    listed = top.partition("\nCommands:\n")[2].partition("\n\n")[0]
    commands = re.findall(r"^  ([a-z-]+) ", listed, re.MULTILINE)
    return {"berth": top} | {f"berth {name}": output(usr / "bin/berth", name, "--help") for name in commands}


@pytest.mark.parametrize("shell", SHELLS)
def test_exactly_the_flags_in_help_are_offered(complete, helps):
    for start, text in helps.items():
        assert complete(f"{start} --") == set(re.findall(r"^  (?:-., |    )(--[\w-]+)", text, re.MULTILINE))


@pytest.mark.parametrize("shell", SHELLS)
def test_values_are_offered(complete):
    assert complete("berth --strategy ") == {"default", "pack", "gpu", "first-fit", "most-free"}
    assert complete("berth -v 2 --logging-format=j") == {"json"}
    assert complete("berth --seed ") == set()


@pytest.mark.parametrize("shell", SHELLS)
def test_a_command_has_flags_of_its_own(shell, tmp_path):
    program = tmp_path / "program"
    rows = ["command||try||||Try it.", "flag||far||||Far.", "flag|try|near||N||It's [a]: $b."]
    program.write_text(f"#!/bin/sh\nprintf '%s\\n' {shlex.join(rows)} | tr '|' '\\037'\n")
    program.chmod(0o755)
    output(MANUALS, tmp_path, program)
    for line, expected in {"berth t": "try", "berth try --": "--near", "berth --": "--far"}.items():
        assert offers(shell, tmp_path / f"berth.{shell}", line, tmp_path) == {expected}


def test_the_man_page_says_all_that_help_says(usr, helps):
    source = gzip.decompress((usr / "share/man/man1/berth.1.gz").read_bytes()).decode()
    page = output("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", input=source, stderr=subprocess.STDOUT)
    assert "warning" not in page
    page = " ".join(page.split())
    for text in helps.values():
        for line in text.replace("Usage:", "").splitlines():
            assert " ".join(line.split()).rstrip(":") in page
