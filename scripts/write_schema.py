"""Write the JSON Schema of result.json from the model that defines it."""

import json
from pathlib import Path

from audit import Result

if __name__ == "__main__":
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema |= Result.model_json_schema(mode="serialization")
    (Path(__file__).parents[1] / "docs" / "result.schema.json").write_text(
        json.dumps(schema, indent=1) + "\n"
    )
