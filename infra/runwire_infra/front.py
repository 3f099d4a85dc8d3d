"""CloudFront, which gives both APIs one origin."""

from importlib.resources import files

from aws_cdk import Duration
from aws_cdk import aws_certificatemanager as acm
from aws_cdk import aws_cloudfront as cloudfront
from aws_cdk import aws_cloudfront_origins as origins
from constructs import Construct

from runwire.config.manifest import Manifest
from runwire_functions.catalog import SOCKET_PATH_PARAMETER, http_routes, socket_paths
from runwire_infra.apis import SOCKET_STAGE, Apis
from runwire_infra.behaviours import Api, behaviours
from runwire_infra.nag import accept

# CloudFront would keep these answers for ten seconds, and give one user's to the next.
_ERRORS = (400, 403, 404, 405, 414, 500, 501, 502, 503, 504)
# Longer than API Gateway's 30 s, so that the client gets the gateway's answer.
_READ_TIMEOUT = Duration.seconds(35)


class Front(Construct):
    def __init__(self, scope: Construct, construct_id: str, *, prefix: str, manifest: Manifest, apis: Apis) -> None:
        super().__init__(scope, construct_id)
        source = files(__package__).joinpath("socket_path.js").read_text()
        move_path = cloudfront.Function(
            self,
            "SocketPath",
            # The name must be unique across regions, in 64 characters.
            function_name=f"{prefix}-{manifest.stage.region}"[-64:],
            runtime=cloudfront.FunctionRuntime.JS_2_0,
            code=cloudfront.FunctionCode.from_inline(
                source.replace("${PathParameter}", SOCKET_PATH_PARAMETER).replace("${Stage}", SOCKET_STAGE)
            ),
        )
        on_request = cloudfront.FunctionAssociation(
            function=move_path, event_type=cloudfront.FunctionEventType.VIEWER_REQUEST
        )
        options: dict[Api, cloudfront.BehaviorOptions] = {
            "http": _pass_through(apis.host(apis.http), None),
            "sockets": _pass_through(apis.host(apis.sockets), [on_request]),
        }
        patterns = behaviours((key.split()[1] for key in http_routes(manifest)), socket_paths(manifest))
        domain = manifest.stage.domain
        certificate = None
        if domain:
            certificate = acm.Certificate.from_certificate_arn(self, "Certificate", domain.certificate_arn)
        self.distribution = cloudfront.Distribution(
            self,
            "Distribution",
            comment=prefix,
            default_behavior=options["http"],
            additional_behaviors={pattern: options[api] for pattern, api in patterns.items()},
            error_responses=[cloudfront.ErrorResponse(http_status=code, ttl=Duration.seconds(0)) for code in _ERRORS],
            domain_names=[domain.name] if domain else None,
            certificate=certificate,
        )
        self.url = f"https://{domain.name if domain else self.distribution.distribution_domain_name}"

        accept(self.distribution, "CFR1", "Where users may be is the operator's decision.")
        accept(self.distribution, "CFR2", "Every route but /health needs a token, and users have rate limits.")
        accept(self.distribution, "CFR3", "CloudFront's logs would hold the query, and with it the sockets' tokens.")
        if not domain:
            accept(self.distribution, "CFR4", "The TLS policy of a cloudfront.net name is fixed. Set `domain`.")


def _pass_through(host: str, functions: list[cloudfront.FunctionAssociation] | None) -> cloudfront.BehaviorOptions:
    return cloudfront.BehaviorOptions(
        origin=origins.HttpOrigin(host, read_timeout=_READ_TIMEOUT),
        allowed_methods=cloudfront.AllowedMethods.ALLOW_ALL,
        viewer_protocol_policy=cloudfront.ViewerProtocolPolicy.HTTPS_ONLY,
        cache_policy=cloudfront.CachePolicy.CACHING_DISABLED,
        origin_request_policy=cloudfront.OriginRequestPolicy.ALL_VIEWER_EXCEPT_HOST_HEADER,
        function_associations=functions,
    )
