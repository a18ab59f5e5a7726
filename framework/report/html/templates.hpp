#pragma once

// The Mustache templates of the page. Only figures and rendered sections are not escaped.

namespace latdim::report {

inline constexpr const char* kPageTemplate = R"html(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{{title}}</title>
<style>
body { margin: 0 auto; padding: 24px; max-width: 980px; background: #fff; color: #1a1a1a;
       font: 15px/1.5 Helvetica, Arial, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0 0 8px; font-size: 28px; line-height: 1.25; }
h2 { margin: 0 0 6px; font-size: 17px; }
p { margin: 2px 0; }
.subject, .about, figcaption { color: #555; }
.about { margin: 12px 0; font-size: 14px; }
.note { margin: 4px 0; padding-left: 10px; border-left: 3px solid #e69f00; font-size: 14px; }
.blocks { display: flex; flex-wrap: wrap; gap: 30px 40px; margin: 26px 0; align-items: start; }
figure { display: table; margin: 0; min-width: min(340px, 100%); break-inside: avoid; }
figcaption { display: table-caption; caption-side: bottom; font-size: 13px; white-space: pre-line; }
svg { display: block; max-width: calc(100vw - 48px); height: auto; }
.narrow svg { width: 460px; }
.wide svg { width: 947px; }
button { margin-left: 10px; padding: 1px 8px; border: 1px solid #bbb; border-radius: 3px;
         background: #fff; color: #555; font-size: 12px; cursor: pointer; }
.table { max-width: min(980px, 100vw - 48px); max-height: 640px; overflow: auto; margin-bottom: 4px; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 9px; text-align: right; white-space: nowrap; }
th { position: sticky; top: 0; background: #fff; box-shadow: inset 0 -1px #1a1a1a; }
tr:nth-child(even) td { background: #f4f4f4; }
th:first-child, td:first-child, td:last-child { text-align: left; }
td:last-child:not(:empty) { white-space: normal; min-width: 9em; }
td.marked { font-weight: bold; }
.methods ul { padding-left: 20px; font-size: 14px; }
.methods, details, footer { margin: 10px 0; padding-top: 10px; border-top: 1px solid #ccc; }
summary { cursor: pointer; }
summary span { color: #555; }
dt { float: left; clear: left; width: 90px; color: #555; }
dd { margin-left: 90px; font: 13px/22px monospace; white-space: pre-wrap; }
@media print { button { display: none; } .table { max-height: none; } }
</style>
</head>
<body>
{{{body}}}
<footer>
<h2>To repeat this run</h2>
<dl>{{#facts}}<dt>{{name}}</dt><dd>{{value}}</dd>{{/facts}}</dl>
</footer>
<script>
for (const button of document.querySelectorAll("button")) {
  button.onclick = () => {
    const svg = button.closest("figure").querySelector("svg");
    const text = new XMLSerializer().serializeToString(svg);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], {type: "image/svg+xml"}));
    link.download = button.value + ".svg";
    link.click();
  };
}
</script>
</body>
</html>
)html";

inline constexpr const char* kBlockTemplate = R"html(
<figure{{#svg}} class="{{width}}"{{/svg}}>
<h2>{{title}}{{#svg}}<button type="button" value="{{name}}">Save SVG</button>{{/svg}}</h2>
{{#svg}}{{{svg}}}{{/svg}}
{{^svg}}<div class="table"><table>
<tr>{{#header}}<th>{{.}}</th>{{/header}}</tr>
{{#rows}}<tr>{{#cells}}<td{{#span}} colspan="{{span}}"{{/span}}{{#marked}} class="marked"{{/marked}}>{{text}}</td>{{/cells}}</tr>
{{/rows}}</table></div>{{/svg}}
<figcaption>{{caption}}</figcaption>
</figure>
)html";

inline constexpr const char* kSectionTemplate = R"html(
{{#collapsed}}<details><summary>{{subject}} <span>{{headline}}{{#warning}} (partial){{/warning}}</span></summary>{{/collapsed}}
{{^collapsed}}<p class="subject">{{subject}}</p><h1>{{headline}}</h1>{{/collapsed}}
{{#warning}}<p class="note"><strong>{{warning}}</strong></p>{{/warning}}{{#lines}}<p>{{.}}</p>{{/lines}}
<div class="blocks">{{{lead_block}}}</div>
<div class="about">{{#about}}<p>{{.}}</p>{{/about}}</div>
{{#notes}}<p class="note">{{.}}</p>{{/notes}}
<div class="blocks">
{{{blocks}}}
</div>
{{#methods}}<section class="methods"><h2>Methods, to paste into a paper</h2><p>{{methods}}</p>
<ul>{{#references}}<li>{{.}}</li>{{/references}}</ul></section>{{/methods}}
{{#collapsed}}</details>{{/collapsed}}
)html";

}  // namespace latdim::report
