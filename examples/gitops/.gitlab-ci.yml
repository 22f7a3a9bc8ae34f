stages: [plan, comment, staging, production]

.osaurus:
  cache:
    key: osaurus-$CI_RUNNER_ID-$OSAURUS_GIT_REV
    paths: [.osaurus/]
  before_script:
    - >-
      test -x .osaurus/bin/osaurus ||
      cargo install --locked --git "${OSAURUS_GIT_URL:?set this variable}"
      --rev "${OSAURUS_GIT_REV:?set this variable}" --root .osaurus osaurus
    - export PATH="$PWD/.osaurus/bin:$PATH"

# It has no environment, so it gets none of the secrets, which are all scoped to one.
plan:
  extends: .osaurus
  stage: plan
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - mkdir plans
    - |
      status=0
      for environment in staging production; do
        sh ci/plan.sh "$environment" "$CI_MERGE_REQUEST_DIFF_BASE_SHA" HEAD >"plans/$environment.md" || status=1
      done
      exit "$status"
  # A failure is posted too, so that an earlier plan does not stay as the last word.
  artifacts:
    when: always
    expose_as: plans
    paths: [plans/]

# A fork's merge request gets no token. Its plans are behind the link that the job above adds.
comment:
  stage: comment
  image: rust:1.95
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  environment:
    name: comments
    action: prepare
  variables:
    GIT_STRATEGY: none
  script:
    - |
      for plan in plans/*.md; do
        curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $COMMENT_TOKEN" \
          --data-urlencode "body@$plan" "$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      done

# These run on the machine on which the agents run: a shell runner that keeps its store between jobs.
.apply:
  extends: .osaurus
  tags: [osaurus-$ENVIRONMENT]
  resource_group: $ENVIRONMENT
  environment: $ENVIRONMENT
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # The review of the merge request is the confirmation that --yes stands for.
    - osaurus config apply "environments/$ENVIRONMENT.yaml" --prune --policy policy.yaml --yes

apply staging:
  extends: .apply
  stage: staging
  variables:
    ENVIRONMENT: staging

apply production:
  extends: .apply
  stage: production
  variables:
    ENVIRONMENT: production

# Add a nightly pipeline schedule. Exit code 2 fails the job when the store differs from the repository, and 1 when it
# breaks the policy.
drift:
  extends: .osaurus
  stage: plan
  tags: [osaurus-$ENVIRONMENT]
  parallel:
    matrix:
      - ENVIRONMENT: [staging, production]
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - osaurus config plan "environments/$ENVIRONMENT.yaml" --prune --policy policy.yaml --detailed-exitcode
