#!/usr/bin/env bash
# Installs the agents' real clients into a folder of their own, for the tests that run them against a stub model:
#   scripts/install_clients.sh FOLDER [--all]
#   VAULTLEARN_TEST_CLIENTS=FOLDER uv run pytest tests/hooks/test_real_clients.py
# Claude Code and Codex by default. --all adds Gemini CLI, OpenCode and Pi, which needs Node 22.
set -euo pipefail

folder=${1:?name the folder to install into}
packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3)
if [[ ${2:-} == --all ]]; then
  packages+=(@google/gemini-cli@0.72.0 opencode-ai@1.19.5 @earendil-works/pi-coding-agent@1.10.0)
fi
mkdir -p "$folder"
npm install --prefix "$folder" --no-audit --no-fund --no-update-notifier "${packages[@]}"
