name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

concurrency:
  group: release-${{ github.ref }}

jobs:
  image:
    name: Publish the image
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # to move the tag vX
      packages: write # to push to the container registry
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the tag is the package's version
        run: grep -Fx "__version__ = \"${GITHUB_REF_NAME#v}\"" src/pr_debate/__init__.py
      - name: Build and try the image
        run: |
          docker build --tag pr-debate \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          docker run --rm pr-debate --help
      - name: Push it as vX.Y.Z and vX
        id: push
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          for tag in "$GITHUB_REF_NAME" "${GITHUB_REF_NAME%%.*}"; do
            docker tag pr-debate "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
            docker push "ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
          image=$(docker inspect --format '{{index .RepoDigests 0}}' pr-debate)
          echo "image=$image" >> "$GITHUB_OUTPUT"
      # The pin is a commit beside the branch, so that a plain copy of the repository still builds its own image.
      - name: Pin action.yml to it, under the tags vX and vX.Y.Z-image
        env:
          IMAGE: ${{ steps.push.outputs.image }}
          TOKEN: ${{ github.token }}
        run: |
          sed -i "s|^  image: Dockerfile$|  image: docker://$IMAGE|" action.yml
          grep -E '^  image: docker://.+@sha256:[0-9a-f]{64}$' action.yml
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --message "Pin the Action to the image of $GITHUB_REF_NAME" action.yml
          git -c credential.helper='!f() { echo username=x-access-token; echo "password=$TOKEN"; }; f' \
            push --atomic origin "HEAD:refs/tags/$GITHUB_REF_NAME-image" "+HEAD:refs/tags/${GITHUB_REF_NAME%%.*}"
