"""Small files of our own, and a way to read them."""

import io
import json
import zipfile

from patentstream.files.readers import Found, Hints, Note, read_filings
from patentstream_models.events.filing import TrainingRow


def application(number=1, title="Kettle", filed="20210701", doctype="[ ]"):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE us-patent-application SYSTEM "us-patent-application-v46.dtd" {doctype}>
<us-patent-application><us-bibliographic-data-application>
<publication-reference><document-id><country>US</country><doc-number>2099{number:07}</doc-number>
<kind>A1</kind></document-id></publication-reference>
<application-reference><document-id><date>{filed}</date></document-id></application-reference>
<invention-title>{title}</invention-title></us-bibliographic-data-application>
<description id="description"><p>Not read.</p></description>
<claims><claim num="01-18"><claim-text><b>1</b>-<b>18</b>. (canceled)</claim-text></claim>
<claim num="19"><claim-text><b>19</b>. A kettle comprising:<claim-text>H<sub>2</sub>O;</claim-text
><claim-text>a lid<claim-text>with a knob.</claim-text></claim-text></claim-text></claim></claims>
</us-patent-application>
""".encode()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def read_path(path, **hints):
    items = list(read_filings([str(path)], TrainingRow, Hints(**hints)))
    rows = [json.loads(item.filing.to_json()) for item in items if isinstance(item, Found)]
    return rows, [item for item in items if isinstance(item, Note)]
