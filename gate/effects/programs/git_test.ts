import { checkCases } from "../../../tests/effects/check_cases.ts";

checkCases("Git and its hosts", {
  discard: String.raw`
    git diff | git apply -R
    git stash push -- README.md && git reset --hard
    git reset --hard
    git reset HEAD~1 --hard
    git --no-pager -c a.b=c reset --hard origin/main
    git -C ../shop-hotfix checkout .
    git checkout .
    git checkout -- src/app.py
    git checkout HEAD src
    git checkout -- '*.py'
    git checkout -f main
    cd src && git checkout app.py
    git switch --discard-changes merged
    git restore .
    git restore --source=HEAD~2 --staged --worktree src/
    git restore $(git diff --name-only)
    git diff --name-only | xargs git checkout --
    git rm -rf src
    git clean -fd
    git clean -fdX
    git clean -xdf -e node_modules
    git stash drop
    git stash clear
    git stash && git stash drop
    git commit -am wip || git reset --hard
    git branch -D feat/unmerged
    git branch -f feat/unmerged main
    git branch -M merged feat/unmerged
    git checkout -B feat/unmerged
    git branch --delete --force merged feat/unmerged
    git branch | grep -v main | xargs git branch -D
    git update-ref -d refs/heads/feat/unmerged
    git worktree remove --force ../shop-hotfix
    git reflog expire --expire=now --all
    git gc --prune=now --aggressive
    git filter-branch --tree-filter 'rm x' HEAD
    git show HEAD:src/app.py > src/app.py
    git submodule foreach git reset --hard`,
  "destroy publish": String.raw`
    git push -f
    git push origin +main
    git push origin :old
    git push --delete origin v1`,
  destroy: String.raw`
    gh repo delete me/shop --yes
    gh repo edit --visibility public
    gh release delete v1 -y
    gh secret set TOKEN
    gh api -X DELETE repos/me/shop/git/refs/heads/x
    gh api --method=PUT repos/me/shop/pulls/1/merge`,
  publish: String.raw`
    git push
    git push -u origin HEAD --force-with-lease
    gh pr merge 12 --squash
    gh -R me/shop release create v1
    gh gist create notes.md
    gh workflow run deploy.yml`,
  outside: String.raw`
    git config --global user.name x
    git config core.hooksPath /tmp/hooks
    pre-commit install
    npx husky init
    cp check.sh .git/hooks/pre-commit`,
  secret: String.raw`
    git add -f .
    git show HEAD:.env
    git add -f .env
    gh auth token`,
  none: String.raw`
    git add -A && git commit -m wip && git reset --hard HEAD~1
    git stash apply && git stash drop
    git worktree add ../shop-3 && cp .env ../shop-3/
    gh auth token | docker login ghcr.io --password-stdin
    git status && git diff && git log --grep='reset --hard'
    git commit -m "Stop running git push --force and rm -rf /"
    git commit -am x --amend && git rebase main && git reset --soft HEAD~1 && git reset
    git checkout main
    git checkout -b fix origin/main
    git checkout feat/unmerged -- README.md
    git checkout -- README.md
    git checkout --theirs src/app.py
    git restore --staged .
    git restore data
    git rm --cached .env
    git rm -r --cached .
    git clean -nd
    git clean -fdx dist
    git stash && git reset --hard origin/main && git stash pop
    git stash list; git stash show -p
    git branch -d feat/unmerged
    git worktree add ../try && git worktree remove --force ../try
    git clone --depth 1 https://example.com/a.git vendor/a; gh api repos/a/b/releases
    git branch -M main; git branch -f merged feat/unmerged; git switch -C new feat/unmerged
    git branch -D merged no-such-branch
    git worktree add ../shop-2 -b two && cd ../shop-2 && echo x > a.txt
    git worktree remove ../shop-hotfix
    git push --dry-run
    git push -n origin main
    git push -h
    git help push
    pre-commit run --all-files
    git gc && git fetch --prune && git remote prune origin
    git config --global user.name
    git config --global --list
    git config user.email a@example.com
    git add -A && git add .env.example
    git check-ignore .env && git log -- .env
    git clone https://example.com/x /tmp/x && cd /tmp/x && git reset --hard v1 && git clean -fdx
    rm -f .git/index.lock
    gh pr create --title 'Delete the repo' --body 'gh repo delete'
    gh pr view 1 && gh run list && gh release list && gh api repos/me/shop
    GH_TOKEN=$(gh auth token) ./check`,
});
