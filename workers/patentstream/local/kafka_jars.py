"""Finds Java, and has Maven fetch Apache Kafka once."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from patentstream.errors import SetupError

log = logging.getLogger(__name__)

KAFKA_VERSION = "4.4.0"
_MIN_JAVA = 17
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>patentstream</groupId><artifactId>broker</artifactId><version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{KAFKA_VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
_INSTALL = (
    "On Debian or Ubuntu: apt install openjdk-17-jre-headless maven. "
    "On macOS: brew install openjdk@17 maven. `patentstream demo` needs neither."
)


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    candidates = [shutil.which("java"), shutil.which("java", path=f"{home}/bin") if home else None]
    versions = {java: _major_version(java) for java in candidates if java}
    for java, version in versions.items():
        if version >= _MIN_JAVA:
            return java
    newest = max(versions.values(), default=0)
    found = f"only Java {newest}" if newest else "no Java"
    raise SetupError(
        f"Apache Kafka needs Java {_MIN_JAVA} or newer, and {found} was found. {_INSTALL}"
    )


def _major_version(java: str) -> int:
    report = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    match = re.search(r'version "(?:1\.)?(\d+)', report)
    return int(match[1]) if match else 0


def kafka_jars() -> Path:
    jars = user_cache_path("patentstream", ensure_exists=True) / f"kafka-{KAFKA_VERSION}"
    if jars.is_dir():
        return jars
    if not (maven := shutil.which("mvn")):
        raise SetupError(
            f"Maven is needed to fetch Apache Kafka, and mvn was not found. {_INSTALL}"
        )
    log.info("Fetching Apache Kafka %s with Maven, once, into %s", KAFKA_VERSION, jars)
    with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
        Path(scratch, "pom.xml").write_text(_POM)
        command = [maven, "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars"]
        result = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
        if result.returncode:
            raise SetupError(f"Maven could not fetch Apache Kafka:\n{result.stdout}{result.stderr}")
        # The folder appears whole or not at all. Another command may just have made it.
        with suppress(OSError):
            Path(scratch, "jars").rename(jars)
    return jars
