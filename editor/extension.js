const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("regraft").get("path"), args: ["lsp"] };
  client = new LanguageClient("regraft", server, { documentSelector: [{ language: "regraft" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
