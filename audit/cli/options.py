"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Names = list[str] | None

Data = Annotated[
    str, Option(metavar="NAME|FILE", help="adult, breast-cancer, mnist-10k, or a .csv or .npz file.")
]
Holdout = Annotated[
    str | None, Option(metavar="FILE", help="Rows for tuning and evaluation; all of --data then trains.")
]
SplitColumn = Annotated[
    str | None, Option(metavar="COLUMN", help="Marks rows as train or holdout. Default: split, if present.")
]
Target = Annotated[str | None, Option(metavar="COLUMN", help="What the model predicts.")]
Positive = Annotated[
    str | None, Option(metavar="CLASS", help="The outcome whose rate is compared between groups.")
]
Private = Annotated[
    Names, Option(metavar="COLUMN", help="An attribute to hide and to compare groups by. Repeatable.")
]
Bands = Annotated[
    Names, Option(metavar="COLUMN=A+B", help="Cuts a numeric attribute, as in age=25+62. Repeatable.")
]
Ignore = Annotated[Names, Option(metavar="COLUMN", help="Is no input to the model. Repeatable.")]
Unit = Annotated[
    str | None, Option(metavar="COLUMN", help="Identifies a person or recording with several rows.")
]
Model = Annotated[
    str | None, Option(metavar="RECIPE", help="mlp, lenet, cnn, forest, linear or bcd. Default: by the data.")
]
Defenses = Annotated[
    Names,
    Option(metavar="PLUGIN|DIR", help="Such as cloak, dp-bcd:epsilon=1 or a saved defense. Repeatable."),
]
Attacks = Annotated[
    Names,
    Option(
        metavar="PLUGIN", help="attribute, reconstruction, membership, attribute-query or canary. Repeatable."
    ),
]
Metrics = Annotated[
    Names, Option(metavar="PLUGIN", help="Another metric, or options for one, as in mi:ite=true. Repeatable.")
]
NoReferences = Annotated[
    bool, Option("--no-references", help="Leave out the references, such as the undefended model.")
]
MinGroupSize = Annotated[int, Option(min=1, metavar="ROWS", help="A smaller group shows no rates.")]
Seed = Annotated[
    int | None,
    Option(
        min=0,
        metavar="N",
        help="Drives splits, training and simulated releases. Default: 0. Giving it also fixes a training "
        "defense's noise, which makes its model unfit for release.",
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="For result.json and report.html.")]
OptionalOut = Annotated[Path | None, Option(metavar="DIR", help="Also write result.json and report.html.")]
SaveDefenses = Annotated[
    bool, Option("--save-defenses", help="Also write each defense to OUT/defenses/NAME.")
]
Examples = Annotated[
    bool, Option("--examples", help="Show individual inputs beside their releases in the report.")
]
PerRecord = Annotated[
    bool, Option("--per-record", help="Write each row's membership risk to OUT/per-record.csv.")
]
