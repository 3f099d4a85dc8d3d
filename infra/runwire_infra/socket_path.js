// A WebSocket API answers on one path, its stage's. The client's own path travels on in the query.
function handler(event) {
  const request = event.request;
  // The path is still percent-encoded. Encoded once more, it comes out of the gateway's decoding as it was sent.
  request.querystring["${PathParameter}"] = { value: encodeURIComponent(request.uri) };
  request.uri = "/${Stage}";
  return request;
}
