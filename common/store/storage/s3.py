"""A bucket of S3, or of a server that speaks its protocol.

The server and the credentials come from this process's environment, so no run can send a key elsewhere.
A killed upload can leave parts behind, so a bucket should have a rule that ends unfinished multipart uploads.
"""

from __future__ import annotations

import os
import re
from datetime import timedelta
from typing import TYPE_CHECKING

from common.errors import InputError
from common.store.storage.base import Storage

if TYPE_CHECKING:
    from obstore.store import S3Store

_ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
# A server's refusal can quote the key's id and the session token, so its text is never passed on.
_CAUSES = {
    r"/latest/(api/token|meta-data)|Missing (AccessKeyId|SecretAccessKey)": f"it needs {_KEYS}",
    r"NoSuchBucket": "there is no such bucket",
    r"redirect|AuthorizationHeaderMalformed": "the bucket is in another region, so set AWS_REGION",
    r"RequestTimeTooSkewed": "this machine's clock is wrong",
    r"\b40[13] (Unauthorized|Forbidden)": f"it refuses access, so check {_KEYS}, and the bucket's policy",
    r"[Cc]ertificate": "its certificate is not trusted, so set SSL_CERT_FILE",
}


class Bucket(Storage):
    def __init__(self, url: str, id: str = "", wait_seconds: float = 0) -> None:
        super().__init__(url, id, wait_seconds)
        if re.search("[@?]", url):
            raise InputError(
                f"GRADEQ_STORAGE_URL is stored with each run, so it takes no credentials or options. Set "
                f"{_KEYS}, and AWS_ENDPOINT_URL for a server of your own."
            )
        found = re.fullmatch(r"(?i:s3)://([\w.-]+)((?:/(?!\.\.?(?:/|$))[\w.=+-]+)*)", self.url, re.ASCII)
        if not found:
            raise InputError(
                "GRADEQ_STORAGE_URL should look like s3://BUCKET/FOLDER, in letters, digits and `._-=+`. "
                "A server of your own goes in AWS_ENDPOINT_URL."
            )
        self._bucket, self._prefix = found[1], found[2].lstrip("/")
        self.endpoint = next(filter(None, map(os.environ.get, _ENDPOINT_VARIABLES)), "").rstrip("/")
        if self.endpoint and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./-]*)?", self.endpoint, re.ASCII):
            raise InputError(f"AWS_ENDPOINT_URL should look like https://HOST:PORT. Keys go in {_KEYS}.")

    def _open(self) -> S3Store:
        from obstore.store import S3Store

        return S3Store(
            self._bucket,
            prefix=self._prefix or None,
            config={"endpoint": self.endpoint} if self.endpoint else {},
            client_options={
                "allow_http": self.endpoint.startswith("http:"),
                "connect_timeout": timedelta(seconds=5),
                "timeout": timedelta(seconds=60),
            },
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
        )

    def _cause(self, error: Exception) -> str:
        text = str(error)
        if cause := next((words for sign, words in _CAUSES.items() if re.search(sign, text)), None):
            return cause
        status = re.search(r"status code: (\d{3}[A-Za-z ]*)", text)
        return f"it answers {status[1].strip()}" if status else "it does not answer"
