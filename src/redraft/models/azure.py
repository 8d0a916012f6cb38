"""Azure OpenAI: the same API, at other paths and with another header for the key."""

import os
from urllib.parse import quote

from redraft.core.errors import UnavailableError
from redraft.core.model import NO_KEY, Endpoint
from redraft.models.connections import Route
from redraft.models.openai import OpenAIModel

_TOKEN = "AZURE_OPENAI_AD_TOKEN"


class AzureModel(OpenAIModel):
    key_variable, address_variable = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"

    def __init__(self, name: str, endpoint: Endpoint) -> None:
        if not (endpoint.base_url or os.environ.get(self.address_variable)):
            raise UnavailableError(
                f"{self.address_variable} is not set. Set it, or give --base-url, as in "
                "https://NAME.openai.azure.com."
            )
        super().__init__(name, endpoint)
        self._token = None if endpoint.api_key else self._key(_TOKEN, required=False)
        if not (self._token or endpoint.base_url or endpoint.headers):
            self._key(self.key_variable, required=True)

    def _route_to(self, path: str) -> Route:
        address, _, version = str(self.address).partition("?api-version=")
        root, _, rest = address.rstrip("/").partition("/openai/")
        version = version or ("" if rest == "v1" else os.environ.get("OPENAI_API_VERSION", ""))
        version = "" if path == "responses" and rest != "v1" else version  # few versions have it
        if not version or rest == "v1":
            path = f"v1/{path}"
        else:
            path = f"deployments/{quote(self._name, safe='')}/{path}"
        headers = {
            "Authorization": self._token and f"Bearer {self._token}",
            "api-key": None if self._token or self.key == NO_KEY else self.key,
            **self._endpoint.headers,
        }
        return Route(
            self.sdk,
            f"{path}?api-version={quote(version)}" if version else path,
            headers,
            is_foreign=True,
            api_key="none",
            base_url=f"{root.removesuffix('/openai')}/openai",
        )
