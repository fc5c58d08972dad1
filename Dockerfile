FROM node:22-bookworm-slim AS node
RUN npm install --global --ignore-scripts --no-audit --no-fund @earendil-works/pi-coding-agent@1.10.0
# Of its optional packages, oh-my-pi needs only its native code. npm's own name for the machine picks the builds.
WORKDIR /opt/omp
RUN arch="$(node --print process.arch)" \
    && bun="@oven/bun-linux-$(echo "$arch" | sed s/arm64/aarch64/)" \
    && npm install --prefix=. --ignore-scripts --no-audit --no-fund --omit=optional \
        @oh-my-pi/pi-coding-agent@18.2.3 "@oh-my-pi/pi-natives-linux-$arch@18.2.3" "$bun@1.4.4" \
    && ln -s "/opt/omp/node_modules/$bun/bin/bun" /opt/omp/node_modules/.bin/omp /usr/local/bin/
RUN npm install --global --ignore-scripts --no-audit --no-fund @openai/codex@0.177.3
# Claude Code is proprietary, so only `--build-arg WITH_CLAUDE_CODE=1` installs it. Do not publish such an image.
ARG WITH_CLAUDE_CODE=0
WORKDIR /opt/claude
RUN case "$WITH_CLAUDE_CODE" in \
    0) ;; \
    1) native="@anthropic-ai/claude-code-linux-$(node --print process.arch)" \
        && npm install --prefix=. --ignore-scripts --no-audit --no-fund "$native@2.1.358" \
        && ln -s "/opt/claude/node_modules/$native/claude" /usr/local/bin/ ;; \
    *) echo "WITH_CLAUDE_CODE must be 0 or 1." >&2; exit 1 ;; \
    esac

FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/rsi \
    && /opt/rsi/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim-bookworm
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates fd-find git git-lfs gpg gpg-agent libstdc++6 make openssh-client ripgrep \
    && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local/bin /usr/local/bin
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
COPY --from=node /opt/omp /opt/omp
COPY --from=node /opt/claude /opt/claude
COPY --from=build /opt/rsi /opt/rsi
# rsi's own environment stays off PATH, where agents would take it for the project's Python.
RUN ln -s /opt/rsi/bin/rsi /usr/local/bin/rsi \
    && ln -s /usr/bin/fdfind /usr/local/bin/fd \
    && useradd --uid 10001 --create-home rsi \
    && install --directory --owner=rsi --group=rsi --mode=0700 /var/lib/rsi
USER rsi
WORKDIR /home/rsi
CMD ["rsi", "--help"]
