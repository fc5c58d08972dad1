      - name: Install rsi
        run: |
          if [ -z "$RSI_SOURCE" ]; then
            echo "::error title=rsi could not run::Set the variable RSI_SOURCE to git+https://HOST/PATH@COMMIT, where your copy of rsi is."
            exit 1
          fi
          python3 -I -m venv "$RUNNER_TEMP/rsi"
          "$RUNNER_TEMP/rsi/bin/pip" install --quiet "rsi @ $RSI_SOURCE"
          # Only the command goes on PATH, where an agent would take rsi's Python for the project's.
          mkdir "$RUNNER_TEMP/rsi-command"
          ln -s "$RUNNER_TEMP/rsi/bin/rsi" "$RUNNER_TEMP/rsi-command/rsi"
          echo "$RUNNER_TEMP/rsi-command" >> "$GITHUB_PATH"
