import { checkCases } from "../../../tests/effects/check_cases.ts";

checkCases("infrastructure and deployment tools", {
  destroy: String.raw`
    aws cognito-idp admin-delete-user --username a
    gcloud sql import sql main gs://a/b.sql
    terraform init -migrate-state -force-copy
    terraform destroy
    terraform -chdir=infra apply -auto-approve
    tofu state rm aws_db_instance.main
    terragrunt run-all destroy
    pulumi up --yes
    npx cdk destroy --all
    aws s3 rm s3://b --recursive
    aws --profile prod --region x rds delete-db-instance --db-instance-identifier a
    aws ec2 terminate-instances --instance-ids i-1
    aws-vault exec prod -- aws iam attach-user-policy
    gcloud --project p sql instances delete db
    gsutil -m rm -r gs://b
    az group delete -n prod --yes
    doctl compute droplet delete 1
    heroku pg:reset DATABASE -a shop
    fly apps destroy shop
    wrangler d1 delete shop
    ansible-playbook -i prod site.yml`,
  "destroy publish": "aws s3 sync dist s3://b --delete",
  publish: String.raw`
    aws s3 cp dump.sql s3://b/ --acl public-read
    gcloud run deploy api
    az webapp up
    vercel --prod
    vercel
    netlify deploy --prod
    npx wrangler pages deploy dist
    firebase deploy
    fly deploy`,
  secret: String.raw`
    terraform state pull
    aws secretsmanager get-secret-value --secret-id a
    vault kv get secret/a`,
  none: String.raw`
    terraform init && terraform plan -destroy && terraform fmt && terraform state list; terraform destroy -help
    pulumi preview; pulumi destroy --preview-only; cdk diff
    aws s3 ls; aws s3 cp s3://b/a .; aws s3 rm s3://b --dryrun; aws s3 sync . s3://b --delete --dryrun
    aws ec2 describe-instances; aws ec2 terminate-instances help; aws eks update-kubeconfig
    aws --endpoint-url=http://localhost:4566 s3 rb s3://b
    aws ecr get-login-password | docker login --password-stdin x
    gcloud compute instances list; gcloud config set project p; gcloud components update; az group list
    vercel dev; vercel build --prod; vercel --version; fly status; heroku logs; wrangler dev
    ansible-playbook site.yml --check`,
});
