"""The options with which every subcommand hands over its result."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from slicewise import report
from slicewise.cli import terminal
from slicewise.cli.command import current_call
from slicewise.cli.options import OUTPUT, option, output_file
from slicewise.data.names import listing
from slicewise.report.formats import IMAGE_FORMATS, TABLE_FORMATS, format_of


@dataclass(frozen=True)
class Output:
    json: Annotated[bool, option(None, "Print one JSON object instead.", OUTPUT, "--json")] = False
    report: Annotated[Path | None, output_file("Write a self-contained HTML page.")] = None
    plot: Annotated[Path | None, output_file("Draw the charts: .png, .svg or .pdf.")] = None
    export: Annotated[Path | None, output_file("Write the tables: .csv or .tex.")] = None

    def __post_init__(self) -> None:
        for path, allowed in ((self.plot, IMAGE_FORMATS), (self.export, TABLE_FORMATS)):
            if path:
                format_of(path, allowed)

    def emit(self, result: Any, intro: str = "") -> None:
        """Write the files that were asked for, and print a fitted model or a result."""
        written = self.write(result, intro)
        terminal.show(
            f"{report.to_json(result)}\n".encode() if self.json else str(result.summary())
        )
        for sentence in written:
            terminal.note(sentence)

    def write(self, result: Any, intro: str = "") -> list[str]:
        """Write the files that were asked for. Gives sentences on all the call's files."""
        call, notes = current_call.get(), []
        written = [path for name, path in call.paths if name in call.outputs]
        if self.export:
            from slicewise.report.exports import export_paths

            for path in export_paths(result.summary().tables, self.export):
                call.check_output("export", path)
            written += report.export_tables(result, self.export)
        if self.plot:
            from slicewise.report.plots import charts

            if charts(result):
                report.write_plot(result, self.plot)
            else:
                written.remove(self.plot)
                notes.append(f"This result has no chart, so {self.plot} was not written.")
        if self.report:
            report.write_report(result, self.report, intro=intro, call=str(call))
            written.append(self.report)
        written = list(dict.fromkeys(written))
        return [f"Wrote {listing(written, most=len(written))}.", *notes] if written else notes


@dataclass(frozen=True)
class Saving:
    save: Annotated[Path | None, output_file("Save the model for slicewise predict.", "MODEL")] = (
        None
    )

    def write(self, model: Any) -> None:
        if self.save:
            from slicewise.storage import save

            save(model, self.save)
