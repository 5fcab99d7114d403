"""One exporter for each format. `obgyn.exports.registry` lists them."""
