from pr_debate.change.rules import Rules
from pr_debate.change.select import confine
from pr_debate.discovery.dependencies import dependency_names

MANIFESTS = {
    "package.json": '{"name": "own", "dependencies": {"@a/react": "1"}, "devDependencies": {"jest": "2"}}',
    "pyproject.toml": '[project]\ndependencies = ["httpx[h2]>=1"]\noptional-dependencies.x = ["numpy"]\n',
    "requirements-dev.txt": "# note\n-r base.txt\nflask==3\ngit+https://host.invalid/private.git\n",
    "Cargo.toml": '[package]\nname = "own"\n[dependencies]\nserde = { version = "1" }\n',
    "go.mod": "module own\n\nrequire (\n\tx.org/chi v5.0.0\n\tx.org/deep v1.0.0 // indirect\n)\n",
    "Gemfile": "gem 'rails', '~> 7'\n",
    "pom.xml": "<dependency>\n<groupId>g</groupId>\n<artifactId>guava</artifactId></dependency>",
    "app/build.gradle": "implementation 'com.x:okhttp:4'\n",
    "app/App.csproj": '<PackageReference Include="Serilog" Version="3" />',
    "app/composer.json": '{"require": {"laravel/framework": "11", "not a name": "1"}}',
    "broken/package.json": "{",
    "node_modules/x/package.json": '{"dependencies": {"vendored": "1"}}',
}


def test_only_the_names_of_direct_dependencies_are_given(change_of):
    assert set(dependency_names(confine(change_of({}, MANIFESTS), Rules(layout=MANIFESTS)))) == {
        *("@a/react", "jest", "httpx", "numpy", "flask", "serde", "x.org/chi", "rails", "guava"),
        *("com.x:okhttp", "Serilog", "laravel/framework"),
    }


def test_the_list_is_bounded(change_of):
    change = change_of({}, {"requirements.txt": "".join(f"package{n}\n" for n in range(500))})
    assert len(dependency_names(change)) == 100
