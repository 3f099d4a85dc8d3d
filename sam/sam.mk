# Synthesis and SAM. docs/deploying.md describes these targets.
STAGE ?= dev
FUNCTION ?= query
SAM := SAM_CLI_TELEMETRY=0 .venv-sam/bin/sam
TEMPLATE := cdk.out/runwire-$(STAGE).template.json

.PHONY: synth sam-validate sam-prepare sam-invoke sam-api

# SAM pins libraries that Runwire needs newer, so it has an environment of its own.
.venv-sam/bin/sam: | install
	.venv/bin/uv venv --quiet --allow-existing --python .venv/bin/python .venv-sam
	.venv/bin/uv pip install --quiet --python .venv-sam/bin/python aws-sam-cli==1.170.0

# The app alone, as `cdk synth` would run it: this needs neither the CDK command line nor AWS credentials.
synth: install ## Synthesize a stage into cdk.out: make synth STAGE=prod
	CDK_OUTDIR=cdk.out CDK_CONTEXT_JSON='{"stage": "$(STAGE)", "aws:cdk:enable-asset-metadata": true, "aws:cdk:enable-path-metadata": true}' \
		.venv/bin/python -m runwire_infra

sam-validate: synth .venv-sam/bin/sam ## Lint that template with SAM
	$(SAM) validate --config-env $(STAGE)

sam-prepare: synth .venv-sam/bin/sam
	.venv/bin/python sam/prepare.py $(TEMPLATE)

sam-invoke: sam-prepare ## With `make dev` running, call one function in Docker: make sam-invoke FUNCTION=process
	$(SAM) local invoke --config-env local runwire-$(STAGE)-$(FUNCTION) --event .aws-sam/local/$(FUNCTION).json

sam-api: sam-prepare ## With `make dev` running, serve the HTTP routes from Docker on port 3001
	$(SAM) local start-api --config-env local
