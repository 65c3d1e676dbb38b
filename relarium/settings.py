"""Every setting, with its default and meaning. Each is read from `RELARIUM_<NAME>`."""

from pathlib import Path

from pydantic import Field, HttpUrl, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from relarium.errors import RelariumError
from relarium.home import Home

DEFAULT_PORT = 8000
DEFAULT_SQL_PORT = 3307


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RELARIUM_", env_ignore_empty=True, frozen=True)

    home: Path = Field(Path("~/.relarium"), description="Folder for a site's data and secrets.")
    url: str | None = Field(None, description="Site that the client and the learner talk to.")
    token: SecretStr | None = Field(None, description="Token for submissions.")
    token_file: Path | None = Field(None, description="File that holds the token.")
    sql_url: SecretStr | None = Field(None, description="Guest SQL address for the learner.")
    text_model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="Model or folder that embeds text."
    )
    host: str = Field("127.0.0.1", description="Address that the site listens on.")
    port: int = Field(DEFAULT_PORT, ge=1, le=65535, description="Port of the site.")
    public_url: HttpUrl | None = Field(None, description="The site's address behind a proxy.")
    workers: int = Field(1, ge=1, description="Processes that serve the site.")
    sql_port: int = Field(DEFAULT_SQL_PORT, ge=1, le=65535, description="Port of guest SQL.")
    sql_host: str = Field("127.0.0.1", description="Host of guest SQL, as the site shows it.")
    guest_password: str = Field("ctu-relational", description="Public password of `guest`.")
    guest_query_seconds: int = Field(60, ge=1, description="Longest wait for a guest's next row.")
    query_seconds: float = Field(5, gt=0, description="Longest query of the console or a table.")
    query_rows: int = Field(10_000, ge=1, description="Most rows that the console returns.")
    query_mb: int = Field(8, ge=1, description="Most megabytes that the console returns.")
    db_host: str | None = Field(None, description="MariaDB to use in place of a private one.")
    db_port: int = Field(3306, ge=1, le=65535, description="Port of that MariaDB.")
    max_upload_mb: int = Field(256, ge=1, description="Largest submission, in megabytes.")
    max_unpacked_mb: int = Field(512, ge=1, description="Most that a submission may unpack to.")
    max_entries_per_hour: int = Field(5000, ge=1, description="New entries of one token.")

    @property
    def paths(self) -> Home:
        return Home(self.home.expanduser().absolute())

    @property
    def site_url(self) -> str:
        """The named site, else the one that last ran from this home, else the default port."""
        if self.url:
            return self.url.rstrip("/")
        if self.paths.site_address.exists():
            return self.paths.site_address.read_text()
        return f"http://127.0.0.1:{self.port}"

    def read_token(self) -> str | None:
        if self.token:
            return self.token.get_secret_value().strip()
        return self.token_file.read_text().strip() if self.token_file else None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        first = error.errors()[0]
        name = f"RELARIUM_{str(first['loc'][0]).upper()}"
        raise RelariumError(f"{name} is not valid: {first['msg'].lower()}.") from None
