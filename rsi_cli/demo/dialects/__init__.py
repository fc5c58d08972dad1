"""The providers' wire formats, by the name that pi gives each."""

from rsi_cli.demo.dialects import anthropic, chat, responses
from rsi_cli.demo.dialects.wire import Dialect

DIALECTS: dict[str, Dialect] = {
    "openai-completions": chat,
    "openai-responses": responses,
    "anthropic-messages": anthropic,
}
