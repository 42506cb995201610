//! `report.html`: the plots, tables and settings of a run on one self-contained page.

use super::Summary;
use crate::format::{counted, is_printable, short};
use crate::io::Table;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#1a1a1a;background:#fff;max-width:60rem;margin:2rem auto;padding:0 1rem}\
img,video{width:100%;margin:1rem 0}pre{background:#f5f5f5;padding:1rem;overflow:auto}summary{cursor:pointer;font-weight:600;margin:.5rem 0}\
table{border-collapse:collapse;font-variant-numeric:tabular-nums}th,td{padding:.15rem .8rem;text-align:left;border-bottom:1px solid #ddd}\
.warning{border-left:4px solid #e69f00;padding-left:.8rem}";

/// Tables with more rows start folded.
const MOST_OPEN_ROWS: usize = 60;

/// Tables with more rows are only in their CSV files.
const MOST_ROWS: usize = 2000;

pub struct Report<'a> {
    pub summary: &'a Summary,
    /// Each plot's description and SVG.
    pub plots: &'a [(String, String)],
    /// Whether `video.mp4` lies beside the page.
    pub has_video: bool,
    pub tables: &'a [Table],
    pub experiment: &'a str,
}

impl Report<'_> {
    pub fn to_html(&self) -> String {
        let Summary { title, version, nodes, elements, steps, threads, seconds, warnings, findings, .. } =
            self.summary;
        let title = escape(title);
        let mut html = String::from(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n",
        );
        html += &format!("<title>{title}</title>\n<style>{STYLE}</style>\n<h1>{title}</h1>\n");
        let sizes = [counted(nodes, "node"), counted(elements, "element"), counted(steps, "step")].join(", ");
        html += &format!(
            "<p>{sizes}; {} s of stepping on {}; stiffstep {version}.</p>\n",
            short(seconds.stepping),
            counted(threads, "thread")
        );
        html += &format!("<pre>{}</pre>\n", escape(&findings.join("\n")));
        html.extend(
            warnings.iter().map(|warning| format!("<p class=\"warning\">Warning: {}</p>\n", escape(warning))),
        );
        if self.has_video {
            html += "<video src=\"video.mp4\" controls loop muted></video>\n";
        }
        html.extend(self.plots.iter().map(|(description, svg)| {
            format!(
                "<img alt=\"{}\" src=\"data:image/svg+xml;base64,{}\">\n",
                escape(description),
                STANDARD.encode(svg)
            )
        }));
        html += "<h2>Tables</h2>\n";
        html.extend(self.tables.iter().filter(|table| table.rows.len() <= MOST_ROWS).map(table_html));
        html + &format!("<h2>Settings</h2>\n<pre>{}</pre>\n</html>\n", escape(self.experiment))
    }
}

/// `text`, fit for an element or for a quoted attribute.
fn escape(text: &str) -> String {
    let printable = text.replace(|character| character != '\n' && !is_printable(character), " ");
    html_escape::encode_double_quoted_attribute(&printable).into_owned()
}

fn table_html(table: &Table) -> String {
    let row = |tag: &str, cells: Vec<String>| {
        format!(
            "<tr>{}</tr>\n",
            cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", escape(cell))).collect::<Vec<_>>().concat()
        )
    };
    let open = if table.rows.len() <= MOST_OPEN_ROWS { " open" } else { "" };
    let mut html = format!(
        "<details{open}><summary>{}</summary>\n<table>\n{}",
        escape(&table.title),
        row("th", table.columns.clone())
    );
    html.extend(table.rows.iter().map(|cells| row("td", cells.iter().map(|cell| cell.display()).collect())));
    html + "</table></details>\n"
}
