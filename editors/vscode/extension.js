const { LanguageClient } = require("vscode-languageclient/node");

const server = { command: "xdpp", args: ["lsp"] };
const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "xdpp" }));
const client = new LanguageClient("xdpp", server, { documentSelector });

exports.activate = () => client.start();
exports.deactivate = () => client.stop();
